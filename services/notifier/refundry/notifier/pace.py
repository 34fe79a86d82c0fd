"""Spaces ticket updates evenly over all replicas, so that they stay inside Zendesk's limit."""

import asyncio
from datetime import timedelta

from refundry.runtime.database import Pool


class Pace:
    def __init__(self, pool: Pool, updates_per_minute: int) -> None:
        self._pool = pool
        self._interval = timedelta(minutes=1) / updates_per_minute

    async def await_turn(self) -> None:
        wait: timedelta = await self._pool.fetchval(
            "UPDATE pace SET next_at = greatest(next_at, now()) + $1::interval "
            "RETURNING next_at - $1::interval - now()",
            self._interval,
        )
        await asyncio.sleep(wait.total_seconds())

    async def hold_off(self, duration: timedelta) -> None:
        await self._pool.execute(
            "UPDATE pace SET next_at = greatest(next_at, now() + $1)", duration
        )
