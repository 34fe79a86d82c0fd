"""Wires decision together."""

from collections.abc import Awaitable
from functools import partial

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
from refundry.decision import cases, oversight, reconciling, restores
from refundry.decision.core.conversation import on_ticket_update
from refundry.decision.core.deadlines import on_delivery, on_timer
from refundry.decision.core.outcomes import on_payout_changed
from refundry.decision.customers import Person, customer_ids, require_key_overlap
from refundry.decision.decider import Decider
from refundry.decision.desk import Desk
from refundry.decision.disputes import DisputeDesk
from refundry.decision.gauges import shop_gauges
from refundry.decision.operations import operate
from refundry.decision.shops import LockedShop, register
from refundry.runtime.database import Transaction
from refundry.runtime.fingerprints import Fingerprints
from refundry.runtime.inbox import EventHandler
from refundry.runtime.published_terms import terms_of
from refundry.runtime.sealing import sealing_queues
from refundry.runtime.service import Context, Service, for_shop, method_of
from refundry.runtime.work import Job, Queue


def _requester(shop: str, news: TicketRead) -> Person:
    return Person(shop, tuple(filter(None, (news.requester_before, news.requester))))


async def _on_ticket(transaction: Transaction, desk: Desk, news: TicketRead) -> None:
    others = (
        _requester(shop, other)
        for shop, other in transaction.coming_events(TicketRead)
        if shop == desk.shop and not dispute_of(other.case_id)
    )
    sender = await transaction.recall(customer_ids, _requester(desk.shop, news), others)
    locked = await cases.lock(transaction, desk, news.case_id, ticket_if_new=news.ticket_id)
    await cases.save(transaction, desk, locked, on_ticket_update(locked.update, news, sender))


async def _on_outcome(transaction: Transaction, desk: Desk, outcome: PayoutChanged) -> None:
    locked = await cases.lock(transaction, desk, outcome.case_id)
    await cases.save(transaction, desk, locked, on_payout_changed(locked.update, outcome))
    if outcome.status in (PayoutStatus.FAILED, PayoutStatus.VOIDED):
        desk.release_held_cases(transaction)


async def _on_delivery(transaction: Transaction, desk: Desk, delivery: Delivery) -> None:
    locked = await cases.lock(transaction, desk, delivery.case_id)
    await cases.save(transaction, desk, locked, on_delivery(locked.update, delivery))


async def _on_operation(transaction: Transaction, desk: Desk, asked: OperationAsked) -> None:
    await operate(await LockedShop.lock(transaction, desk), asked)


def _or_dispute(otherwise: EventHandler, about_dispute: EventHandler) -> EventHandler:
    def handle(transaction: Transaction, shop: str, data: AboutCase) -> Awaitable[None]:
        return (about_dispute if dispute_of(data.case_id) else otherwise)(transaction, shop, data)

    return handle


async def _on_statement(transaction: Transaction, shop: str, page: StatementPage) -> None:
    transaction.publish(shop, StatementListed(**dict(page)))


async def _on_break(transaction: Transaction, desk: Desk, found: BreakFound) -> None:
    transaction.publish(desk.shop, BreakAlert(**dict(found)))
    await oversight.take_break(await LockedShop.lock(transaction, desk), found.found.id)


async def _on_reconciled(transaction: Transaction, desk: Desk, run: Reconciled) -> None:
    shop = await LockedShop.lock(transaction, desk)
    await oversight.take_reconciliation(shop, run)
    await restores.take_reconciliation(shop, run)


async def _for_the_auditors(transaction: Transaction, shop: str, outcome: object) -> None:
    """It shares a topic with what decision needs."""


async def _on_alarm(desk: Desk, job: Job) -> None:
    async with job.transaction() as transaction:
        locked = await cases.lock(transaction, desk, job.key)
        await cases.save(transaction, desk, locked, on_timer(locked.update))
        job.finish()


async def build(context: Context) -> Service:
    settings = context.settings
    fingerprints = Fingerprints(settings)
    async with context.database.transaction() as transaction:
        await require_key_overlap(transaction.sql, settings, fingerprints)
    desks = {name: await Desk.open(settings, name, context.resources) for name in settings.shops}
    queues = await sealing_queues(context, DecisionsSealed)
    disputes = {}
    for name, desk in desks.items():
        polling = settings.shops[name].backend.poll_disputes
        disputes[name] = DisputeDesk(desk, terms_of(settings, name), polling, desks.values())
        async with context.database.transaction() as transaction:
            shop = await register(transaction, desk)
            await restores.record_pause(shop)
            await shop.announce_terms()
            await oversight.forget_superseded(shop)
            await reconciling.order_those_due(shop)
            await disputes[name].start(transaction)
            # The policy may have changed, or a midnight passed, while no replica was running.
            desk.release_held_cases(transaction)
        decider = Decider(desk, fingerprints, context.database.pool)
        queues += [
            *disputes[name].queues,
            Queue(desk.deciding_queue, decider.decide),
            Queue(desk.release_queue, decider.release),
            Queue(desk.alarm_queue, partial(_on_alarm, desk)),
            Queue(desk.daily_queue, partial(reconciling.on_daily_timer, desk)),
            Queue(desk.listing_queue, partial(reconciling.list_decisions, desk)),
        ]
    return Service(
        handlers={
            TicketRead: _or_dispute(
                for_shop(desks, _on_ticket), method_of(disputes, DisputeDesk.on_ticket)
            ),
            PayoutChanged: for_shop(desks, _on_outcome),
            Delivery: _or_dispute(
                for_shop(desks, _on_delivery), method_of(disputes, DisputeDesk.on_delivery)
            ),
            OperationAsked: for_shop(desks, _on_operation),
            ProviderNews: method_of(disputes, DisputeDesk.on_news),
            ResponseEnded: method_of(disputes, DisputeDesk.on_ending),
            DisputeBooked: _for_the_auditors,
            StatementPage: _on_statement,
            BreakFound: for_shop(desks, _on_break),
            BreakResolved: _for_the_auditors,
            Reconciled: for_shop(desks, _on_reconciled),
            OutcomesSealed: _for_the_auditors,
        },
        queues=queues,
        gauges=partial(shop_gauges, desks),
    )
