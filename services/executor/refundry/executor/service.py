"""Wires the executor together."""

from functools import partial

from refundry.connectors.backends import open_backend
from refundry.connectors.zendesk.client import ZendeskClient
from refundry.contracts.disputes import ResponseOrdered
from refundry.contracts.operations import BookOperationOrdered
from refundry.contracts.payouts import ActionOrdered, PauseSet
from refundry.contracts.provider_news import ProviderNewsRelayed
from refundry.contracts.reconciliation import (
    DecisionsListed,
    ReconciliationOrdered,
    StatementListed,
)
from refundry.contracts.seals import OutcomesSealed
from refundry.executor.handlers import disputes, operations, reconciliation
from refundry.executor.jobs.dispute_ledger import DisputeLedger, booking_queue
from refundry.executor.jobs.dispute_responses import DisputeResponseSender
from refundry.executor.jobs.payouts import PayoutProcessor
from refundry.executor.jobs.reconciliation import Reconciler
from refundry.executor.store.gauges import book_gauges
from refundry.executor.store.pauses import set_pause
from refundry.runtime.audit_log.sealing import sealing_queues
from refundry.runtime.config.settings import ZendeskLogin
from refundry.runtime.db.database import Transaction
from refundry.runtime.service import Context, Service, method_of


async def build(context: Context) -> Service:
    settings, zendesk = context.settings, None
    if settings.zendesk.executor != ZendeskLogin():
        zendesk = await ZendeskClient.open(settings, "executor", context.resources)
    processors: dict[str, PayoutProcessor] = {}
    maybe_sent = {row[0] for row in await context.database.pool.fetch("TABLE maybe_sent")}
    queues = await sealing_queues(context, OutcomesSealed)

    async def on_news(transaction: Transaction, shop: str, news: ProviderNewsRelayed) -> None:
        if news.about == "dispute":
            transaction.enqueue(booking_queue(shop), news.object_id)
        else:
            await processors[shop].take_news(transaction, news)

    for name, shop in context.settings.shops.items():
        backend = await open_backend(context.settings, name, "write", context.resources)
        processor = processors[name] = PayoutProcessor(context, name, backend, maybe_sent)
        books = DisputeLedger(name, backend.disputes)
        sender = DisputeResponseSender(settings, name, backend.disputes, zendesk)
        reconciler = Reconciler(
            name, shop.reconciling, backend, processor.watching.name, books.reconcile
        )
        queues += [books.queue, sender.queue]
        queues += [processor.paying, processor.watching, processor.hearing, reconciler.queue]
    return Service(
        handlers={
            ActionOrdered: method_of(processors, PayoutProcessor.reserve),
            ProviderNewsRelayed: on_news,
            ResponseOrdered: disputes.on_response_ordered,
            PauseSet: set_pause,
            BookOperationOrdered: operations.on_operation,
            DecisionsListed: reconciliation.on_decisions_listed,
            StatementListed: reconciliation.on_statement_listed,
            ReconciliationOrdered: reconciliation.on_reconciliation_ordered,
        },
        queues=queues,
        gauges=partial(book_gauges, settings.shops),
    )
