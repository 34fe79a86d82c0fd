"""The small objects that many of Shopify's answers are made of."""

from collections.abc import Iterable
from decimal import Decimal

from pydantic import Field

from refundry.connectors.shopify.api import Node
from refundry.contracts.money import MAX_MINOR_UNITS, Money
from refundry.ports.errors import Inconclusive


class Identified(Node):
    """An object with a global id."""

    id: str

    @property
    def number(self) -> str:
        """The end of a global id, which is what Shopify's own screens and exports show."""
        return self.id.rpartition("/")[2]


class Named(Identified):
    """An object with a global id and a name, as an order has."""

    name: str


class Amount(Node):
    """An amount in major units, with its currency."""

    amount: Decimal = Field(ge=0, le=MAX_MINOR_UNITS)
    currency_code: str

    def as_money(self) -> Money:
        try:
            return Money.of(self.amount, self.currency_code)
        except ValueError:
            raise Inconclusive("Shopify gave an amount that its currency cannot hold") from None


class MoneyBag(Node):
    """An amount in the currency that the customer paid in, not the one that the shop books."""

    presentment_money: Amount

    def as_money(self) -> Money:
        return self.presentment_money.as_money()


class UserError(Node):
    message: str


def has_tag(tags: Iterable[str], wanted: str) -> bool:
    """Says whether a tag is among these, whatever its letter case."""
    return wanted.lower() in (tag.strip().lower() for tag in tags)
