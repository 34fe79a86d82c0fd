"""The small objects that many of Shopify's answers are made of."""

from collections.abc import Iterable
from decimal import Decimal

from pydantic import Field

from refundry.connectors.shopify.api import Node
from refundry.contracts.money import MAX_MINOR_UNITS, Money
from refundry.ports.errors import Inconclusive


class Identified(Node):
    id: str

    @property
    def number(self) -> str:
        """The end of a global id, which is what Shopify's own screens and exports show."""
        return self.id.rpartition("/")[2]


class Named(Identified):
    name: str


class Amount(Node):
    amount: Decimal = Field(ge=0, le=MAX_MINOR_UNITS)
    currency_code: str

    def as_money(self) -> Money:
        try:
            return Money.of(self.amount, self.currency_code)
        except ValueError:
            raise Inconclusive("Shopify gave an amount that its currency cannot hold") from None


class MoneyBag(Node):
    """What the customer paid, not what the shop booked it as."""

    presentment_money: Amount

    def as_money(self) -> Money:
        return self.presentment_money.as_money()


class UserError(Node):
    message: str


def has_tag(tags: Iterable[str], wanted: str) -> bool:
    return wanted.lower() in (tag.strip().lower() for tag in tags)
