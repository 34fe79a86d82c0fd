"""An order's lines: what each cost the customer, and how many of its units have come back."""

from collections import Counter

from pydantic import Field

from refundry.connectors.shopify.api import Connection, N, Node
from refundry.connectors.shopify.basics import Identified, MoneyBag, has_tag
from refundry.contracts.money import Money, decimals
from refundry.contracts.orders import Line
from refundry.ports.errors import Inconclusive

_RECEIVED = ("RESTOCKED", "NOT_RESTOCKED")


class _Discount(Node):
    allocated_amount_set: MoneyBag


class _Tax(Node):
    price_set: MoneyBag


class _Product(Node):
    tags: tuple[str, ...]


class LineItem(Identified):
    """One line of an order."""

    name: str = Field(repr=False)
    quantity: int
    refundable_quantity: int
    is_gift_card: bool
    variant: Identified | None
    product: _Product | None
    original_total_set: MoneyBag
    discount_allocations: tuple[_Discount, ...]
    tax_lines: tuple[_Tax, ...]

    def as_line(self, returned: int, final_sale_tag: str, *, taxes_included: bool) -> Line:
        """Converts it to ours. Shopify's own totals leave out order-wide discounts."""
        listed = self.original_total_set.presentment_money
        price = listed.amount
        price -= sum(
            d.allocated_amount_set.presentment_money.amount for d in self.discount_allocations
        )
        price += sum(
            tax.price_set.presentment_money.amount for tax in self.tax_lines if not taxes_included
        )
        minor = max(0, round(price.scaleb(decimals(listed.currency_code))))
        return Line(
            id=self.number,
            price=Money(minor=minor, currency=listed.currency_code),
            quantity=self.quantity,
            returned=returned,
            refunded=max(0, self.quantity - self.refundable_quantity),
            final_sale=self.is_gift_card
            or has_tag(self.product.tags if self.product else (), final_sale_tag),
        )


class MoreLines(Node):
    """A further page of an order's lines."""

    line_items: Connection[LineItem]


class ShippedLine(Node):
    """A line as part of a shipment."""

    id: str = ""
    line_item: Identified


class _Disposition(Node):
    type: str
    quantity: int


class _ReturnedLine(Node):
    fulfillment_line_item: ShippedLine | None
    dispositions: tuple[_Disposition, ...]


class _Parcel(Node):
    line_items: Connection[_ReturnedLine]


class _Return(Node):
    reverse_fulfillment_orders: Connection[_Parcel]


class Returns(Node):
    """An order's returns."""

    returns: Connection[_Return]

    def received(self) -> Counter[str]:
        """Counts, by line, the units that the shop says it has received back."""
        counts = Counter[str]()
        for one in _whole(self.returns):
            for parcel in _whole(one.reverse_fulfillment_orders):
                for line in _whole(parcel.line_items):
                    units = sum(d.quantity for d in line.dispositions if d.type in _RECEIVED)
                    if line.fulfillment_line_item:
                        counts[line.fulfillment_line_item.line_item.number] += units
        return counts


def _whole(listed: Connection[N]) -> tuple[N, ...]:
    if listed.page_info.has_next_page:
        raise Inconclusive("the order's returns are longer than one query can list")
    return listed.nodes
