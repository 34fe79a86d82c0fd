"""Wires intake together."""

from refundry.connectors.zendesk.client import ZendeskClient
from refundry.contracts.operations import OperationAnswered
from refundry.intake.operations import keep_receipt, operation_routes
from refundry.intake.tickets import TicketFollower
from refundry.intake.webhook import QUEUE, WebhookSecrets, webhook_routes
from refundry.runtime.service import Context, Service
from refundry.runtime.work import Queue


async def build(context: Context) -> Service:
    settings, database = context.settings, context.database
    zendesk = await ZendeskClient.open(settings, "intake", context.resources)
    return Service(
        handlers={OperationAnswered: keep_receipt},
        queues=[Queue(QUEUE, TicketFollower(settings, zendesk).follow)],
        routes=[
            webhook_routes(WebhookSecrets.of(settings), database),
            operation_routes(settings, database),
        ],
    )
