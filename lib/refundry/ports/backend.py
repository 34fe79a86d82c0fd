"""A shop's back end: a commerce port plus a gateway port."""

from dataclasses import dataclass
from datetime import datetime

from refundry.ports.commerce import Commerce, OrderDetails
from refundry.ports.disputes import Disputes
from refundry.ports.errors import Inconclusive, TooLarge
from refundry.ports.gateway import Gateway


@dataclass(frozen=True)
class ChangedOrders:
    """The orders that may have changed: by their numbers in upper case, or by a payment's id."""

    numbers: frozenset[str] = frozenset()
    payments: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Backend:
    """The ports through which one shop's orders, payments and disputes are reached."""

    commerce: Commerce
    gateway: Gateway
    # None if the gateway's disputes cannot be reached through it.
    disputes: Disputes | None = None

    async def order(self, number: str, *, with_history: bool = False) -> OrderDetails | None:
        """Reads an order from the shop and its payments from the gateway. None if there is none.

        May raise `Inconclusive`. The payer's other refunds can cost further calls, so they are
        complete only `with_history`.
        """
        try:
            details = await self.commerce.order(number, with_history=with_history)
            if details is None:
                return None
            _check_sums(details)
            verified = await self.gateway.verify_payments(details, with_history=with_history)
            if verified is not details:
                _check_sums(verified)
        except TooLarge as error:
            raise Inconclusive(error.cause, "too_large") from None
        except ValueError:
            # Fields that are each valid may still make no order, and retrying would never end.
            raise Inconclusive("the order's amounts or ids cannot be right") from None
        return verified

    async def changed_orders(self, since: datetime) -> ChangedOrders:
        """Lists the orders for which `order` may now say otherwise. May raise `Inconclusive`."""
        numbers = await self.commerce.changed_orders(since)
        payments = await self.gateway.changed_payments(since)
        return ChangedOrders(frozenset(number.upper() for number in numbers), frozenset(payments))


def _check_sums(details: OrderDetails) -> None:
    """Raises ValueError unless the sums are in one currency, and of a size that money can have."""
    details.order.paid.less(details.order.refunded)
