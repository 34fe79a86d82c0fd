"""Lists the orders that have changed since a poll last asked."""

from datetime import datetime, timedelta

from refundry.ports.backend import Backend, ChangedOrders

# Each listing reaches back over the one before, by this or by the poll's interval if that is
# longer. It covers clocks that differ, a list that lags, and a case that was being decided.
_LEAST_OVERLAP = timedelta(minutes=10)


async def list_changed_orders(backend: Backend, last: datetime, every: timedelta) -> ChangedOrders:
    """Returns what has changed since a poll that began at `last`. Raises as the back end does."""
    return await backend.changed_orders(last - max(every, _LEAST_OVERLAP))
