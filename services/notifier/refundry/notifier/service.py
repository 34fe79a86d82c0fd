"""Wires the notifier together."""

from refundry.connectors.zendesk.client import ZendeskClient
from refundry.contracts.disputes import DisputeNotice
from refundry.contracts.notices import Notice, SpikeAlert
from refundry.contracts.reconciliation import BreakAlert
from refundry.notifier.courier import Courier
from refundry.notifier.disputes.clerk import Clerk
from refundry.notifier.pace import Pace
from refundry.runtime.database import Transaction
from refundry.runtime.service import Context, Service, for_shop, method_of


async def _on_notice(transaction: Transaction, courier: Courier, notice: Notice) -> None:
    transaction.enqueue(courier.notices.name, notice.case_id, notice.model_dump_json())


async def _on_alert(transaction: Transaction, courier: Courier, alert: SpikeAlert) -> None:
    transaction.enqueue(courier.alerts.name, alert.identity, alert.model_dump_json())


async def _on_break(transaction: Transaction, courier: Courier, alert: BreakAlert) -> None:
    transaction.enqueue(courier.breaks.name, alert.identity, alert.model_dump_json())


async def build(context: Context) -> Service:
    settings = context.settings
    zendesk = await ZendeskClient.open(settings, "notifier", context.resources)
    pace = Pace(context.database.pool, settings.zendesk.updates_per_minute)
    model = None
    if any(shop.model_worded for shop in settings.shops.values()):
        from refundry.connectors.model import ChatModel

        if settings.model is None or settings.model.reader == "local" or not settings.model.name:
            raise settings.mistake("model", "model_worded needs an OpenAI-compatible model")
        model = await ChatModel.open(
            settings.model, settings.secret("model.api_key"), context.resources
        )
    couriers = {shop: Courier(settings, shop, zendesk, pace, model) for shop in settings.shops}
    clerks = {shop: Clerk(settings, shop, zendesk, pace) for shop in settings.shops}
    queues = [queue for c in couriers.values() for queue in (c.notices, c.alerts, c.breaks)]
    return Service(
        handlers={
            Notice: for_shop(couriers, _on_notice),
            SpikeAlert: for_shop(couriers, _on_alert),
            BreakAlert: for_shop(couriers, _on_break),
            DisputeNotice: method_of(clerks, Clerk.accept),
        },
        queues=queues + [clerk.queue for clerk in clerks.values()],
    )
