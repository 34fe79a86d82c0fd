"""Wires decision together."""

from collections.abc import Awaitable
from functools import partial

from refundry.connectors.backends import open_backend, supported_actions
from refundry.connectors.rule_check import HttpRuleChecker
from refundry.contracts.disputes import DisputeBooked, ResponseEnded
from refundry.contracts.envelope import AboutCase
from refundry.contracts.ids import dispute_of
from refundry.contracts.notices import Delivery
from refundry.contracts.operations import OperationAsked
from refundry.contracts.payouts import PayoutChanged, PayoutStatus
from refundry.contracts.provider_news import ProviderNews
from refundry.contracts.reconciliation import (
    BreakAlert,
    BreakFound,
    BreakResolved,
    Reconciled,
    StatementListed,
    StatementPage,
)
from refundry.contracts.seals import DecisionsSealed, OutcomesSealed
from refundry.contracts.tickets import TicketRead
from refundry.decision.domain.conversation import on_ticket_update
from refundry.decision.domain.deadlines import on_delivery, on_timer
from refundry.decision.domain.outcomes import on_payout_changed
from refundry.decision.domain.shop_context import ShopContext
from refundry.decision.handlers import disputes, restores
from refundry.decision.handlers.operations import operate
from refundry.decision.jobs import reconciliation
from refundry.decision.jobs.deciding import Decider
from refundry.decision.jobs.dispute_poll import DisputePoller
from refundry.decision.jobs.disputes import DisputeProcessor
from refundry.decision.store import cases, oversight
from refundry.decision.store.customers import Person, customer_ids, require_key_overlap
from refundry.decision.store.gauges import shop_gauges
from refundry.decision.store.shop_settings import read_context
from refundry.decision.store.shops import LockedShop, register, release_held_cases
from refundry.runtime.audit_log.sealing import sealing_queues
from refundry.runtime.config.fingerprints import Fingerprints
from refundry.runtime.config.published_terms import load_published_terms
from refundry.runtime.db.database import Transaction
from refundry.runtime.jobs.workers import Job, Queue
from refundry.runtime.messaging.inbox import EventHandler
from refundry.runtime.service import Context, Service, for_shop


def _requester(shop: str, news: TicketRead) -> Person:
    return Person(shop, tuple(filter(None, (news.requester_before, news.requester))))


async def _on_ticket(transaction: Transaction, context: ShopContext, news: TicketRead) -> None:
    others = (
        _requester(shop, other)
        for shop, other in transaction.coming_events(TicketRead)
        if shop == context.shop and not dispute_of(other.case_id)
    )
    sender = await transaction.recall(customer_ids, _requester(context.shop, news), others)
    locked = await cases.lock(transaction, context, news.case_id, ticket_if_new=news.ticket_id)
    await cases.save(transaction, context, locked, on_ticket_update(locked.update, news, sender))


async def _on_outcome(
    transaction: Transaction, context: ShopContext, outcome: PayoutChanged
) -> None:
    locked = await cases.lock(transaction, context, outcome.case_id)
    await cases.save(transaction, context, locked, on_payout_changed(locked.update, outcome))
    if outcome.status in (PayoutStatus.FAILED, PayoutStatus.VOIDED):
        release_held_cases(transaction, context)


async def _on_delivery(transaction: Transaction, context: ShopContext, delivery: Delivery) -> None:
    locked = await cases.lock(transaction, context, delivery.case_id)
    await cases.save(transaction, context, locked, on_delivery(locked.update, delivery))


async def _on_operation(
    transaction: Transaction, context: ShopContext, asked: OperationAsked
) -> None:
    await operate(await LockedShop.lock(transaction, context), asked)


def _or_dispute(otherwise: EventHandler, about_dispute: EventHandler) -> EventHandler:
    def handle(transaction: Transaction, shop: str, data: AboutCase) -> Awaitable[None]:
        return (about_dispute if dispute_of(data.case_id) else otherwise)(transaction, shop, data)

    return handle


async def _on_statement(transaction: Transaction, shop: str, page: StatementPage) -> None:
    transaction.publish(shop, StatementListed(**dict(page)))


async def _on_break(transaction: Transaction, context: ShopContext, found: BreakFound) -> None:
    transaction.publish(context.shop, BreakAlert(**dict(found)))
    await oversight.take_break(await LockedShop.lock(transaction, context), found.found.id)


async def _on_reconciled(transaction: Transaction, context: ShopContext, run: Reconciled) -> None:
    shop = await LockedShop.lock(transaction, context)
    await oversight.take_reconciliation(shop, run)
    await restores.take_reconciliation(shop, run)


async def _for_the_auditors(transaction: Transaction, shop: str, outcome: object) -> None:
    """It shares a topic with what decision needs."""


async def _on_alarm(context: ShopContext, job: Job) -> None:
    async with job.transaction() as transaction:
        locked = await cases.lock(transaction, context, job.key)
        await cases.save(transaction, context, locked, on_timer(locked.update))
        job.finish()


async def build(runtime: Context) -> Service:
    settings = runtime.settings
    fingerprints = Fingerprints(settings)
    async with runtime.database.transaction() as transaction:
        await require_key_overlap(transaction.sql, settings, fingerprints)
    contexts = {
        name: read_context(settings, name, supported_actions(settings.shops[name].backend))
        for name in settings.shops
    }
    backends = {
        name: await open_backend(settings, name, "read", runtime.resources) for name in contexts
    }
    on_stripe = {name: backends[name] for name, one in contexts.items() if one.gateway == "stripe"}
    queues = await sealing_queues(runtime, DecisionsSealed)
    for name, context in contexts.items():
        polling = settings.shops[name].backend.poll_disputes
        dispute_poller = DisputePoller(context, backends[name].disputes, polling)
        terms = load_published_terms(settings, name)
        async with runtime.database.transaction() as transaction:
            shop = await register(transaction, context)
            await restores.record_pause(shop)
            await shop.announce_terms()
            await oversight.forget_superseded(shop)
            await reconciliation.order_those_due(shop)
            await dispute_poller.start(transaction)
            # The policy may have changed, or a midnight passed, while no replica was running.
            release_held_cases(transaction, context)
        check = settings.shops[name].rule_check
        checker = await HttpRuleChecker.open(check, runtime.resources) if check else None
        decider = Decider(context, backends[name], checker, fingerprints, runtime.database.pool)
        queues += [
            *DisputeProcessor(context, terms, backends[name], on_stripe).queues,
            dispute_poller.queue,
            Queue(context.deciding_queue, decider.decide),
            Queue(context.release_queue, decider.release),
            Queue(context.alarm_queue, partial(_on_alarm, context)),
            Queue(context.daily_queue, partial(reconciliation.on_daily_timer, context)),
            Queue(context.listing_queue, partial(reconciliation.list_decisions, context)),
        ]
    return Service(
        handlers={
            TicketRead: _or_dispute(for_shop(contexts, _on_ticket), disputes.on_ticket_read),
            PayoutChanged: for_shop(contexts, _on_outcome),
            Delivery: _or_dispute(for_shop(contexts, _on_delivery), disputes.on_delivery),
            OperationAsked: for_shop(contexts, _on_operation),
            ProviderNews: disputes.on_provider_news,
            ResponseEnded: disputes.on_response_ended,
            DisputeBooked: _for_the_auditors,
            StatementPage: _on_statement,
            BreakFound: for_shop(contexts, _on_break),
            BreakResolved: _for_the_auditors,
            Reconciled: for_shop(contexts, _on_reconciled),
            OutcomesSealed: _for_the_auditors,
        },
        queues=queues,
        gauges=partial(shop_gauges, contexts),
    )
