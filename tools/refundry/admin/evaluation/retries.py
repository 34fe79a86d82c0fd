"""Retries an import's calls."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import TypeVar

from refundry.ports.errors import Forbidden, Unavailable
from refundry.runtime.jobs.retry import back_off

T = TypeVar("T")

_MOST_FAILURES, _MOST_WAITS = 4, 30


async def with_retries(call: Callable[[], Awaitable[T]]) -> T:
    """Retries a call, waiting as long as the server says.

    It soon gives up on a failure that names no time, and at once on a refused credential.
    """
    failures = waits = 0
    while True:
        try:
            return await call()
        except Forbidden:
            raise
        except Unavailable as error:
            waits, failures = waits + 1, failures + (error.after is None)
            if failures >= _MOST_FAILURES or waits >= _MOST_WAITS:
                raise
            wait = error.after or back_off(failures, timedelta(seconds=5))
            await asyncio.sleep(wait.total_seconds())
