"""Wires the notifier together."""

from collections.abc import Mapping

from refundry.connectors.zendesk.client import ZendeskClient
from refundry.contracts.disputes import DisputeNotice
from refundry.contracts.envelope import Payload
from refundry.contracts.notices import Notice, OversightAlert, SpikeAlert
from refundry.contracts.reconciliation import BreakAlert
from refundry.notifier.courier import Courier
from refundry.notifier.disputes.clerk import Clerk
from refundry.notifier.pace import Pace
from refundry.runtime.database import Transaction
from refundry.runtime.inbox import EventHandler
from refundry.runtime.service import Context, Service, for_shop, method_of
from refundry.runtime.work import Queue


def _queued(queues: Mapping[str, Queue]) -> EventHandler:
    """A case's notices keep their order. An alert waits for no other."""

    async def enqueue(transaction: Transaction, queue: Queue, data: Payload) -> None:
        transaction.enqueue(queue.name, data.subject or data.identity, data.model_dump_json())

    return for_shop(queues, enqueue)


async def build(context: Context) -> Service:
    settings = context.settings
    zendesk = await ZendeskClient.open(settings, "notifier", context.resources)
    pace = Pace(context.database.pool, settings.zendesk.updates_per_minute)
    model = None
    if any(shop.model_worded for shop in settings.shops.values()):
        from refundry.connectors.model import ChatModel

        if settings.model.reader == "local" or not settings.model.name:
            raise settings.mistake("model", "model_worded needs an OpenAI-compatible model")
        model = await ChatModel.open(
            settings.model, settings.secret("model.api_key"), context.resources
        )
    couriers = {shop: Courier(settings, shop, zendesk, pace, model) for shop in settings.shops}
    clerks = {shop: Clerk(settings, shop, zendesk, pace) for shop in settings.shops}
    queues: dict[type[Payload], dict[str, Queue]] = {
        Notice: {shop: courier.notices for shop, courier in couriers.items()},
        SpikeAlert: {shop: courier.alerts for shop, courier in couriers.items()},
        BreakAlert: {shop: courier.breaks for shop, courier in couriers.items()},
        OversightAlert: {shop: courier.oversight for shop, courier in couriers.items()},
    }
    return Service(
        handlers={
            **{kind: _queued(by_shop) for kind, by_shop in queues.items()},
            DisputeNotice: method_of(clerks, Clerk.accept),
        },
        queues=[
            *(queue for by_shop in queues.values() for queue in by_shop.values()),
            *(clerk.queue for clerk in clerks.values()),
        ],
    )
