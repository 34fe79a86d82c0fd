"""Waits for a signal, with a time limit."""

import asyncio
import contextlib
from datetime import timedelta


async def signalled(event: asyncio.Event, within: timedelta) -> bool:
    """Returns whether the event was set in time."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(within.total_seconds()):
            await event.wait()
    return event.is_set()
