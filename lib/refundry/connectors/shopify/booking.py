"""Works out what a refund is booked as at Shopify, and compares that with Shopify's own figure."""

from dataclasses import dataclass
from typing import Any, Self

from refundry.connectors.shopify.api import Node, ShopifyApi
from refundry.connectors.shopify.basics import MOST_INPUTS, MoneyBag
from refundry.connectors.shopify.lines import counts_of
from refundry.connectors.shopify.records import ShopifyOrder
from refundry.contracts.money import Money
from refundry.contracts.orders import Line, Units
from refundry.contracts.payouts import Breakdown


class _SuggestedRefund(Node):
    amount_set: MoneyBag


class _Suggestion(Node):
    suggested_refund: _SuggestedRefund


@dataclass(frozen=True)
class Booking:
    """The units, shipping and duties that a refund gives back, in Shopify's terms."""

    lines: list[dict[str, Any]]
    # Before tax, unless the shop's prices include it. Shopify reverses the tax itself.
    shipping: Money | None
    duties: list[dict[str, str]]
    # What the lines and the shipping cost by our reading, in minor units, less any rounding.
    worth: int

    @classmethod
    def of(cls, order: ShopifyOrder, lines: tuple[Units, ...], breakdown: Breakdown) -> Self:
        """Books as much as the order still holds. The rest is paid as a bare amount."""
        items, wanted = order.items(), counts_of(lines if len(lines) <= MOST_INPUTS else ())
        counts = {
            id_: min(count, items[id_].refundable_quantity)
            for id_, count in wanted.items()
            if id_ in items and items[id_].refundable_quantity
        }
        prices = (
            items[id_].as_line(taxes_included=order.taxes_included).worth(count).minor
            for id_, count in counts.items()
        )
        with_tax, shipping = _shipping(order, breakdown.shipping)
        # The price, the discount and the tax of each unit may all be rounded the other way.
        rounding = 3 * (sum(counts.values()) + 1)
        return cls(
            [
                {"lineItemId": items[id_].id, "quantity": count, "restockType": "NO_RESTOCK"}
                for id_, count in counts.items()
            ],
            shipping,
            _duties(order, counts, breakdown.duties) if breakdown.duties else [],
            sum(prices) + with_tax - rounding,
        )

    async def is_confirmed(self, api: ShopifyApi, order: ShopifyOrder, amount: Money) -> bool:
        """Says whether Shopify values these units at no less than is being paid for them."""
        if not self.lines:
            return True
        suggestion = await api.demand(
            "SuggestRefund",
            _Suggestion,
            id=order.id,
            lines=self.lines,
            shipping=str(self.shipping.major) if self.shipping else None,
            duties=self.duties,
        )
        suggested = suggestion.suggested_refund.amount_set.as_money()
        return suggested.minor >= min(amount.minor, self.worth)


def _shipping(order: ShopifyOrder, wanted: Money | None) -> tuple[int, Money | None]:
    """Returns how much of the shipping can be booked: with its tax, and as Shopify takes it."""
    left = sum(line.price.minor for line in order.shipping() if not line.refunded)
    if not (wanted and left):
        return 0, None
    listed = (line.current_discounted_price_set.as_money() for line in order.shipping_lines.nodes)
    taken = min(wanted.minor, left)
    return taken, Money.total(listed, wanted.currency).allocate([taken, left - taken])[0] or None


def _duties(order: ShopifyOrder, counts: dict[str, int], wanted: Money) -> list[dict[str, str]]:
    charged = {id_: d for id_, d in order.duty_lines().items() if d.refunded < d.quantity}
    items, everything = order.items(), sum(map(_left, charged.values())) <= wanted.minor
    # Shopify works out a share only from the units that the same refund names.
    return [
        {"dutyId": id_, "refundType": "PROPORTIONAL" if duty.for_line in counts else "FULL"}
        for id_, duty in charged.items()
        if duty.for_line in counts
        or everything
        or not (counts or items[duty.for_line or ""].current_quantity or _left(duty) > wanted.minor)
    ]


def _left(duty: Line) -> int:
    return duty.worth(duty.quantity - duty.refunded, after=duty.refunded).minor
