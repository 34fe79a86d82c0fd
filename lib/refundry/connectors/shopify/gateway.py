"""Makes and lists refunds at Shopify."""

import re
from collections.abc import AsyncIterator

from refundry.connectors.shopify.api import Connection, Node, ShopifyApi
from refundry.connectors.shopify.basics import UserError
from refundry.connectors.shopify.orders import (
    changed_since,
    require_order,
)
from refundry.connectors.shopify.records import (
    OrderTransactions,
    ShopifyOrder,
    ShopifyTransaction,
    note_for,
)
from refundry.contracts.base import ORDER_NUMBER
from refundry.contracts.codes import Action
from refundry.contracts.money import Money
from refundry.contracts.orders import Refund
from refundry.contracts.reconciliation import Period, ReportedRefund
from refundry.ports.errors import Declined, Unavailable
from refundry.ports.gateway import Gateway, RefundRequest, as_reported
from refundry.ports.support import supports

# These errors have no code. Any other, a clash of keys included, leaves the result unknown.
_CERTAIN_REFUSAL = re.compile(
    r"greater than (the )?net payment|cannot be refunded|not refundable", re.IGNORECASE
)


class _CreatedRefund(Node):
    transactions: Connection[ShopifyTransaction]


class _RefundPayload(Node):
    refund: _CreatedRefund | None
    user_errors: tuple[UserError, ...]


class ShopifyGateway(Gateway):
    """The payments of a Shopify shop."""

    def __init__(self, api: ShopifyApi) -> None:
        self._api = api

    # Not `waive_fee`: a Shopify order has no fee lines.
    @supports(Action.REFUND)
    async def refund(self, request: RefundRequest) -> Refund:
        amount, key = request.amount, request.key
        found = await require_order(self._api, request.order)
        paid = next((t for t in found.transactions if t.number == request.payment_id), None)
        if paid is None:
            raise Unavailable("Shopify no longer shows the payment")
        # Without a transaction, Shopify would record a refund and move no money.
        transaction = {
            "orderId": found.id,
            "parentId": paid.id,
            "gateway": paid.gateway,
            "kind": "REFUND",
            "amount": str(amount.major),
        }
        items = {item.number: item.id for item in found.line_items.nodes}
        for_lines = [
            {
                "lineItemId": items[units.line_id],
                "quantity": units.count,
                "restockType": "NO_RESTOCK",
            }
            for units in request.lines
            if units.line_id in items
        ]
        return await create_refund(
            self._api, found, amount, key, transactions=[transaction], refundLineItems=for_lines
        )

    async def refunds_in(self, period: Period) -> AsyncIterator[list[ReportedRefund]]:
        search = changed_since(period.start)
        async for page in self._api.pages("ListMovements", OrderTransactions, search=search):
            yield [
                as_reported(refund, order.name if re.fullmatch(ORDER_NUMBER, order.name) else None)
                for order in page
                for refund in order.money_back()
                if period.start <= refund.at < period.end
            ]


async def create_refund(
    api: ShopifyApi, order: ShopifyOrder, amount: Money, key: str, **how: object
) -> Refund:
    """Creates a refund once for each key. `how` is the rest of Shopify's `RefundInput`."""
    asked = {
        "orderId": order.id,
        "currency": amount.currency,
        "note": note_for(key),
        "notify": False,
        "allowOverRefunding": False,
        **how,
    }
    result = await api.demand("Refund", _RefundPayload, input=asked, key=key)
    if result.refund and len(result.refund.transactions.nodes) == 1:
        return result.refund.transactions.nodes[0].as_refund(key)
    errors = result.user_errors
    if errors and all(_CERTAIN_REFUSAL.search(error.message) for error in errors):
        raise Declined
    raise Unavailable("Shopify did not say for certain what became of the refund")
