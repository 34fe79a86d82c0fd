"""The port to a shop and its payment gateway. Each back end fills it in."""

from dataclasses import dataclass, field
from typing import Protocol

from refundry.contracts.money import Money
from refundry.contracts.orders import Order, Refund


@dataclass(frozen=True)
class OrderFile:
    """An order, and what is known of whoever paid for it."""

    order: Order
    email: str | None = field(repr=False)
    other_refunds: tuple[Refund, ...] = ()


class Declined(Exception):
    """The provider says for certain that this refund was not made, and never will be."""


class Backend(Protocol):
    """Any answer that is not certain raises `Unavailable`."""

    async def order(self, number: str) -> OrderFile | None:
        """The order with its payments and refunds as they stand, or None if there is none."""

    async def refund(self, order: str, payment_id: str, amount: Money, key: str) -> Refund:
        """Refunds once for each key, and stores the key so that `order` reports it."""
