"""The port to a shop and its payment gateway. Each back end fills it in."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, Literal, ParamSpec, TypeVar

from refundry.connectors.disputes import Disputes
from refundry.contracts.money import Money
from refundry.contracts.orders import Order, OrderChangeMade, Payment, RecentOrder, Refund, Units
from refundry.contracts.payouts import OrderChange
from refundry.contracts.personal_data import Address, Parcel
from refundry.contracts.reconciliation import Period, ReportedRefund

_MOST_RECENT_ORDERS = 5

Access = Literal["read", "write"]
Dated = TypeVar("Dated", Payment, Refund, OrderChangeMade, RecentOrder)


@dataclass(frozen=True)
class OrderDetails:
    """An order, and what is known of whoever paid for it."""

    order: Order
    email: str | None = field(repr=False)
    other_refunds: tuple[Refund, ...] = ()
    # The provider says that this is real money, as opposed to its test mode.
    live: bool = False
    line_names: dict[str, str] = field(default_factory=dict, repr=False)
    parcels: tuple[Parcel, ...] = ()


@dataclass(frozen=True)
class OrderChangeRequest:
    """A deed, with all that the shop needs to do it."""

    order: str
    deed: OrderChange
    key: str
    lines: tuple[Units, ...] = ()
    address: Address | None = field(default=None, repr=False)


class Declined(Exception):
    """The provider says for certain that this was not done, and never will be."""


class Inconclusive(Exception):
    """The shop answered, but asking again would not make the answer one to act on."""

    def __init__(self, cause: str, result: Literal["unclear", "out_of_reach"] = "unclear") -> None:
        super().__init__(cause)
        self.cause, self.result = cause, result


Asked = ParamSpec("Asked")
Finding = Coroutine[Any, Any, OrderDetails | None]


def sound_or_inconclusive(find: Callable[Asked, Finding]) -> Callable[Asked, Finding]:
    """Fields that are each valid may still make no order. Any other error is retried for ever."""

    @wraps(find)
    async def checked(*args: Asked.args, **kwargs: Asked.kwargs) -> OrderDetails | None:
        try:
            if file := await find(*args, **kwargs):
                # Its sums must be in one currency, and of a size that money can have.
                file.order.paid.less(file.order.refunded)
        except ValueError:
            raise Inconclusive("the order's amounts or ids cannot be right") from None
        return file

    return checked


class Backend(ABC):
    """Any answer that is not certain raises `Unavailable`."""

    # None if the provider's disputes cannot be reached through it.
    disputes: Disputes | None = None

    @abstractmethod
    async def order(self, number: str, *, with_history: bool = False) -> OrderDetails | None:
        """The order as it stands, or None if there is none. May raise `Inconclusive`.

        The payer's other refunds can cost further calls, so they are sure only `with_history`.
        """

    @abstractmethod
    async def refund(
        self, order: str, payment_id: str, amount: Money, key: str, lines: tuple[Units, ...] = ()
    ) -> Refund:
        """Refunds once for each key, and stores the key so that `order` reports it."""

    @abstractmethod
    def refunds_in(self, period: Period) -> AsyncIterator[list[ReportedRefund]]:
        """Every refund made in the period, by anyone, a page at a time."""

    @abstractmethod
    async def do(self, errand: OrderChangeRequest) -> OrderChangeMade:
        """Returns only once the shop shows the deed as done."""

    @abstractmethod
    async def recent_orders(self, email: str) -> tuple[RecentOrder, ...]:
        """The newest few that were placed with exactly this address."""

    def takes_key(self, deed: OrderChange) -> bool:
        """If not, asking twice could do it twice."""
        return True

    async def confirm(
        self, errand: OrderChangeRequest, file: OrderDetails
    ) -> OrderChangeMade | None:
        """Looks for a deed whose call went unanswered."""
        return next((deed for deed in file.order.deeds if deed.key == errand.key), None)

    async def announced_refund(self, refund_id: str) -> Refund | None:
        """The refund that an event named. Only a provider that sends events is asked."""
        return None


def oldest_first(items: Iterable[Dated]) -> tuple[Dated, ...]:
    """So that a shop that lists things in any order does not seem to have changed."""
    return tuple(sorted(items, key=lambda item: (item.at, item.id)))


def as_reported(refund: Refund, order: str | None = None) -> ReportedRefund:
    return ReportedRefund(**dict(refund), order=order)


def newest_few(orders: Iterable[RecentOrder]) -> tuple[RecentOrder, ...]:
    return oldest_first(orders)[::-1][:_MOST_RECENT_ORDERS]
