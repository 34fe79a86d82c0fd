"""Spaces ticket updates evenly over all replicas, so that they stay inside Zendesk's limit."""

import asyncio
from collections.abc import Callable
from datetime import timedelta

from refundry.runtime.db.batching import Batcher
from refundry.runtime.db.database import Pool

# Slots that fall this close together are taken at once.
_MOMENT = timedelta(milliseconds=50)
_LONGEST_WAIT = timedelta(seconds=5)
# Of the account's limit, where that is below the settings'. The rest is for the shop's other apps.
_OUR_SHARE = 0.9


class RateLimiter:
    """Books time slots for ticket updates, in a row that all replicas share."""

    def __init__(
        self, pool: Pool, updates_per_minute: int, accounts_limit: Callable[[], int | None]
    ) -> None:
        self._pool, self._accounts_limit = pool, accounts_limit
        self._interval = max(timedelta(minutes=1) / updates_per_minute, timedelta.resolution)
        # A replica books no slot before its last has come, so `hold_off` is soon obeyed.
        self._slots = Batcher(self._book_slots, most=max(1, _MOMENT // self._interval))
        # More jobs than this would only wait, ahead of those of other shops.
        self.jobs_worth_starting = 1 + _LONGEST_WAIT // self._interval

    async def wait_for_slot(self) -> None:
        await self._slots.ask(None)

    async def _book_slots(self, slots: list[None]) -> list[None]:
        interval = self._interval
        if limit := self._accounts_limit():
            interval = max(interval, timedelta(minutes=1) / (limit * _OUR_SHARE))
        wait: timedelta = await self._pool.fetchval(
            "UPDATE pace SET next_at = greatest(next_at, now()) + $1::interval "
            "RETURNING next_at - $1::interval - now()",
            interval * len(slots),
        )
        await asyncio.sleep(wait.total_seconds())
        return slots

    async def hold_off(self, duration: timedelta) -> None:
        await self._pool.execute(
            "UPDATE pace SET next_at = greatest(next_at, now() + $1)", duration
        )
