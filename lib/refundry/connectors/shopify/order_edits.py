"""Removes or swaps units that have not left, by an order edit. It never charges the customer."""

from typing import Self

from refundry.connectors.shopify.api import Connection, Node, ShopifyApi
from refundry.connectors.shopify.basics import Identified, MoneyBag, Result
from refundry.connectors.shopify.lines import counts_of
from refundry.connectors.shopify.marks import Call, Mark
from refundry.connectors.shopify.records import ShopifyOrder
from refundry.connectors.shopify.transactions import note_for
from refundry.connectors.shopify.variants import discounts_to_try, variant_id
from refundry.contracts.payouts import Breakdown
from refundry.ports.commerce import OrderChangeRequest
from refundry.ports.errors import Declined


class _EditableLine(Identified):
    quantity: int
    editable_quantity: int


class _EditableLines(Node):
    line_items: Connection[_EditableLine]


class _Calculated(Identified):
    total_price_set: MoneyBag
    line_items: Connection[_EditableLine] = Connection(nodes=())


class _Staged(Result):
    calculated_order: _Calculated | None
    calculated_line_item: Identified | None = None


class _Edit:
    """Changes that are staged on a copy of the order. Nothing happens until they are committed."""

    def __init__(self, api: ShopifyApi, calculated: _Calculated) -> None:
        self._api, self.id = api, calculated.id
        self.total_before = self.total = calculated.total_price_set.as_money().minor

    @classmethod
    async def removing(
        cls, api: ShopifyApi, order: ShopifyOrder, request: OrderChangeRequest
    ) -> Self:
        """Begins an edit that takes the units off the order, and puts them back in stock."""
        begun = await api.demand("BeginEdit", _Staged, id=order.id)
        if (calculated := begun.calculated_order) is None:
            raise Declined(begun.refusal("BeginEdit"))
        if not request.lines:
            raise Declined
        listed = await api.all_of(
            calculated.line_items,
            "MoreEditableLines",
            _EditableLines,
            lambda more: more.line_items,
            id=calculated.id,
        )
        # A calculated line has the number of the line that it stands for.
        edit, lines = cls(api, calculated), {line.number: line for line in listed.nodes}
        for id_, count in counts_of(request.lines).items():
            if id_ not in lines or lines[id_].editable_quantity < count:
                raise Declined
            await edit.stage("SetQuantity", line=lines[id_].id, count=lines[id_].quantity - count)
        return edit

    async def stage(self, operation: str, **variables: object) -> str | None:
        """Stages one change, and returns the id of the line that it added."""
        staged = await self._api.demand(operation, _Staged, id=self.id, **variables)
        if staged.user_errors or staged.calculated_order is None:
            raise Declined(staged.refusal(operation))
        self.total = staged.calculated_order.total_price_set.as_money().minor
        return staged.calculated_line_item.id if staged.calculated_line_item else None


async def removal(api: ShopifyApi, order: ShopifyOrder, request: OrderChangeRequest) -> Call:
    """Prepares to remove the units, if the total then falls by what is to be refunded for them."""
    edit, parts = await _Edit.removing(api, order, request), request.breakdown or Breakdown()
    charges = sum(part.minor for part in (parts.shipping, parts.duties) if part)
    # The price, the discount and the tax of each unit may all be rounded the other way.
    rounding = 3 * counts_of(request.lines).total()
    if edit.total_before - edit.total + rounding < _refund(request) - charges:
        raise Declined
    return _commit(edit, order, request, {})


async def swap(api: ShopifyApi, order: ShopifyOrder, request: OrderChangeRequest) -> Call:
    """Prepares to put another variant in the units' place, at their price less any refund."""
    variant, count = variant_id(request.change.variant or ""), counts_of(request.lines).total()

    async def staged(percent: float | None) -> tuple[_Edit, int]:
        edit = await _Edit.removing(api, order, request)
        without = edit.total
        added = await edit.stage("AddVariant", variant=variant, count=count)
        if percent:
            await edit.stage("AddDiscount", line=added, percent=percent)
        return edit, edit.total - without

    edit, price = await staged(None)
    most = edit.total_before - _refund(request)
    for percent in discounts_to_try(price, price - (edit.total - most)):
        if edit.total <= most:
            break
        edit, _ = await staged(percent)
    if edit.total > most:
        raise Declined
    return _commit(edit, order, request, {variant: _ever_ordered(order, variant) + count})


async def find_committed(_api: ShopifyApi, order: ShopifyOrder, key: str) -> str | None:
    """Returns the order's id if it is as the edit that was marked with this key would leave it."""
    mark, items = order.marks().get(key, Mark()), order.items()
    is_edited = (
        bool(mark.held)
        and all(id_ in items and items[id_].current_quantity <= n for id_, n in mark.held.items())
        and all(_ever_ordered(order, variant) >= n for variant, n in mark.added.items())
    )
    return order.number if is_edited else None


def _commit(
    edit: _Edit, order: ShopifyOrder, request: OrderChangeRequest, added: dict[str, int]
) -> Call:
    items, removed = order.items(), counts_of(request.lines)
    held = {id_: items[id_].current_quantity - count for id_, count in removed.items()}
    variables = {"id": edit.id, "note": note_for(request.key)}
    return Call(Mark(held=held, added=added), "CommitEdit", variables)


def _ever_ordered(order: ShopifyOrder, variant: str) -> int:
    return sum(i.quantity for i in order.line_items.nodes if i.variant and i.variant.id == variant)


def _refund(request: OrderChangeRequest) -> int:
    return request.refund.minor if request.refund else 0
