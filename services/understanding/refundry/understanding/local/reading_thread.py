"""Runs the processor's share of reading on one thread, a step at a time, in order of arrival.

Each step is bounded, so a ticket waits for one step of each ticket ahead of it and never for a
whole long one. More threads would only contend for the interpreter's lock.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_THREAD = ThreadPoolExecutor(max_workers=1, thread_name_prefix="reading")


async def on_reading_thread(step: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    return await asyncio.get_running_loop().run_in_executor(_THREAD, partial(step, *args, **kwargs))
