"""Reads an order's returns: their units, what has come back, and what Shopify would refund."""

from collections import Counter
from collections.abc import Sequence

from pydantic import Field

from refundry.connectors.shopify.api import Connection, Node, ShopifyApi
from refundry.connectors.shopify.basics import Identified, MoneyBag, whole
from refundry.connectors.shopify.lines import ShippedLine, counts_of, units_of
from refundry.connectors.shopify.records import ShopifyOrder
from refundry.connectors.shopify.transactions import key_in
from refundry.contracts.money import Money
from refundry.contracts.orders import Return, ReturnStatus, Units

_RECEIVED = ("RESTOCKED", "NOT_RESTOCKED")


class _Fee(Node):
    amount_set: MoneyBag


class _Processable(Identified):
    quantity: int
    processed_quantity: int
    processable_quantity: int


class ReturnLine(_Processable):
    """Some units of one shipment's line. Goods that Shopify cannot trace to a sale have none."""

    return_reason_note: str = Field(repr=False)
    fulfillment_line_item: ShippedLine | None = None
    restocking_fee: _Fee | None = None

    @property
    def line_id(self) -> str:
        return self.fulfillment_line_item.line_item.number if self.fulfillment_line_item else ""


class _ExchangeLine(_Processable):
    variant_id: str | None


class _Disposition(Node):
    type: str
    quantity: int


class _ExpectedLine(Node):
    fulfillment_line_item: ShippedLine | None
    dispositions: tuple[_Disposition, ...]


class _ReverseFulfillmentOrder(Node):
    line_items: Connection[_ExpectedLine]


class ShopifyReturn(Identified):
    """One return."""

    status: str
    return_line_items: Connection[ReturnLine]
    exchange_line_items: Connection[_ExchangeLine]
    return_shipping_fees: tuple[_Fee, ...]
    reverse_fulfillment_orders: Connection[_ReverseFulfillmentOrder]

    @property
    def lines(self) -> tuple[ReturnLine, ...]:
        return whole(self.return_line_items)

    @property
    def replacements(self) -> tuple[_ExchangeLine, ...]:
        return whole(self.exchange_line_items)

    @property
    def units(self) -> tuple[Units, ...]:
        return units_of((line.line_id, line.quantity) for line in self.lines if line.line_id)

    @property
    def key(self) -> str | None:
        """The key under which Refundry created it."""
        return next(filter(None, (key_in(line.return_reason_note) for line in self.lines)), None)

    @property
    def is_finished(self) -> bool:
        """Whether all of it is processed and back. A closed return could receive nothing more."""
        every = (*self.lines, *self.replacements)
        awaited = counts_of(self.units) - counts_of(self.received())
        return not awaited and all(line.processed_quantity >= line.quantity for line in every)

    def received(self) -> tuple[Units, ...]:
        """Returns the units that the shop says it has received back."""
        return units_of(
            (line.fulfillment_line_item.line_item.number, disposition.quantity)
            for parcel in whole(self.reverse_fulfillment_orders)
            for line in whole(parcel.line_items)
            for disposition in line.dispositions
            if line.fulfillment_line_item and disposition.type in _RECEIVED
        )

    def waiting(self) -> Counter[str]:
        """Counts, by line, the units that are back and not yet processed."""
        processed = ((line.line_id, line.processed_quantity) for line in self.lines if line.line_id)
        return counts_of(self.received()) - counts_of(units_of(processed))

    def all_that_is_left(self) -> dict[str, list[dict[str, object]]]:
        """Returns the lines that can still be processed, as Shopify takes them."""
        return {
            "returnLineItems": _processable(self.lines),
            "exchangeLineItems": _processable(self.replacements),
        }


class Transfer(Node):
    """The money that Shopify would move, one way or the other, to settle a return."""

    refunded: MoneyBag | None = None
    invoiced: MoneyBag | None = None


class _Outcome(Node):
    financial_transfer: Transfer | None


class _Suggestion(Node):
    suggested_financial_outcome: _Outcome | None


async def read_return(api: ShopifyApi, return_id: str) -> ShopifyReturn:
    return await api.demand("ReadReturn", ShopifyReturn, id=return_id)


async def read_returns(api: ShopifyApi, order: ShopifyOrder) -> list[ShopifyReturn]:
    """Reads an order's returns, but for those that were declined or cancelled."""
    standing = (one for one in whole(order.returns) if one.status in ReturnStatus.__members__)
    read = [await read_return(api, one.id) for one in standing]
    return [one for one in read if one.status in ReturnStatus.__members__]


async def suggested_transfer(api: ShopifyApi, one: ShopifyReturn) -> Transfer | None:
    """Asks what settling the rest of an open return comes to. None if Shopify does not say."""
    left = one.all_that_is_left()
    if one.status != "OPEN" or not left["returnLineItems"]:
        return None
    suggestion = await api.demand("SuggestOutcome", _Suggestion, id=one.id, **left)
    outcome = suggestion.suggested_financial_outcome
    return (outcome.financial_transfer or Transfer()) if outcome else None


async def as_return(api: ShopifyApi, order: ShopifyOrder, one: ShopifyReturn) -> Return:
    """Converts a return to ours, with what Shopify would refund for it."""
    approved = any(one.id in mark.approved for mark in order.marks().values())
    fees = [*one.return_shipping_fees, *(line.restocking_fee for line in one.lines)]
    at_most = None
    if transfer := await suggested_transfer(api, one):
        nothing = Money(minor=0, currency=order.total_price_set.as_money().currency)
        at_most = transfer.refunded.as_money() if transfer.refunded else nothing
    return Return(
        id=one.number,
        status=ReturnStatus[one.status],
        lines=one.units,
        outside=not (one.key or (approved and one.status != "REQUESTED")),
        exchange=bool(one.replacements),
        has_fees=any(fee and fee.amount_set.as_money() for fee in fees),
        refund_at_most=at_most,
    )


def _processable(lines: Sequence[_Processable]) -> list[dict[str, object]]:
    left = (line for line in lines if line.processable_quantity)
    return [{"id": line.id, "quantity": line.processable_quantity} for line in left]
