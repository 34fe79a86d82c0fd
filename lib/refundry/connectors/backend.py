"""The port to a shop and its payment gateway. Each back end fills it in."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from refundry.contracts.money import Money
from refundry.contracts.orders import Order, Payment, Refund
from refundry.contracts.reconciliation import Period, ReportedRefund

Access = Literal["read", "write"]
Dated = TypeVar("Dated", Payment, Refund)


@dataclass(frozen=True)
class OrderFile:
    """An order, and what is known of whoever paid for it."""

    order: Order
    email: str | None = field(repr=False)
    other_refunds: tuple[Refund, ...] = ()
    # The provider says that this is real money, as opposed to its test mode.
    live: bool = False


class Declined(Exception):
    """The provider says for certain that this refund was not made, and never will be."""


class Inconclusive(Exception):
    """The shop answered, but asking again would not make the answer one to act on."""

    def __init__(self, cause: str, result: Literal["unclear", "out_of_reach"] = "unclear") -> None:
        super().__init__(cause)
        self.cause, self.result = cause, result


class Backend(ABC):
    """Any answer that is not certain raises `Unavailable`."""

    @abstractmethod
    async def order(self, number: str, *, with_history: bool = False) -> OrderFile | None:
        """The order as it stands, or None if there is none. May raise `Inconclusive`.

        The payer's other refunds can cost further calls, so they are sure only `with_history`.
        """

    @abstractmethod
    async def refund(self, order: str, payment_id: str, amount: Money, key: str) -> Refund:
        """Refunds once for each key, and stores the key so that `order` reports it."""

    @abstractmethod
    def refunds_in(self, period: Period) -> AsyncIterator[list[ReportedRefund]]:
        """Every refund made in the period, by anyone, a page at a time."""

    async def announced_refund(self, refund_id: str) -> Refund | None:
        """The refund that an event named. Only a provider that sends events is asked."""
        return None


def oldest_first(items: Iterable[Dated]) -> tuple[Dated, ...]:
    """So that a shop that lists things in any order does not seem to have changed."""
    return tuple(sorted(items, key=lambda item: (item.at, item.id)))


def as_reported(refund: Refund, order: str | None = None) -> ReportedRefund:
    return ReportedRefund(**dict(refund), order=order)
