"""Wires the notifier together."""

from collections.abc import Mapping

from refundry.connectors.zendesk.client import ZendeskClient
from refundry.contracts.disputes import DisputeNotice
from refundry.contracts.envelope import Payload
from refundry.contracts.notices import Notice, OversightAlert, SpikeAlert
from refundry.contracts.reconciliation import BreakAlert
from refundry.notifier.jobs.dispute_tickets import DisputeTicketWriter
from refundry.notifier.jobs.notices import NoticeSender
from refundry.notifier.store import RateLimiter
from refundry.runtime.db.database import Transaction
from refundry.runtime.jobs.workers import Queue
from refundry.runtime.messaging.inbox import EventHandler
from refundry.runtime.service import Context, Service, for_shop


def _queued(queues: Mapping[str, Queue]) -> EventHandler:
    """A case's notices keep their order. An alert waits for no other."""

    async def enqueue(transaction: Transaction, queue: Queue, data: Payload) -> None:
        transaction.enqueue(queue.name, data.subject or data.identity, data.model_dump_json())

    return for_shop(queues, enqueue)


async def build(context: Context) -> Service:
    settings = context.settings
    zendesk = await ZendeskClient.open(settings, "notifier", context.resources)
    limiter = RateLimiter(context.database.pool, settings.zendesk.updates_per_minute)
    model = None
    if any(shop.model_worded for shop in settings.shops.values()):
        from refundry.connectors.model import ChatModel

        if settings.model.reader == "local" or not settings.model.name:
            raise settings.mistake("model", "model_worded needs an OpenAI-compatible model")
        model = await ChatModel.open(
            settings.model, settings.secret("model.api_key"), context.resources
        )
    senders = {
        shop: NoticeSender(settings, shop, zendesk, limiter, model) for shop in settings.shops
    }
    writers = {
        shop: DisputeTicketWriter(settings, shop, zendesk, limiter) for shop in settings.shops
    }
    queues: dict[type[Payload], dict[str, Queue]] = {
        Notice: {shop: sender.notices for shop, sender in senders.items()},
        SpikeAlert: {shop: sender.alerts for shop, sender in senders.items()},
        BreakAlert: {shop: sender.breaks for shop, sender in senders.items()},
        OversightAlert: {shop: sender.oversight for shop, sender in senders.items()},
        DisputeNotice: {shop: writer.queue for shop, writer in writers.items()},
    }
    return Service(
        handlers={
            **{kind: _queued(by_shop) for kind, by_shop in queues.items()},
        },
        queues=[
            *(queue for by_shop in queues.values() for queue in by_shop.values()),
        ],
    )
