"""Lets concurrent tasks share a round trip. A task that is alone never waits for company."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextvars import Context
from datetime import timedelta
from typing import Generic, TypeVar

from refundry.runtime.jobs.retry import RetryLater, signalled

Q = TypeVar("Q")
A = TypeVar("A")

LARGEST_BATCH = 200
_LONGEST_WAIT_FOR_COMPANY = timedelta(milliseconds=25)


class Batcher(Generic[Q, A]):
    """Serves together all that was asked while the batch before was being served.

    So an answer is never older than its question. `serve` answers in the order asked. An exception
    that it returns is raised to one asker, and one that it raises, to all.
    `company` is how many are expected to ask soon: a batch waits a moment for them.
    """

    def __init__(
        self,
        serve: Callable[[list[Q]], Awaitable[Sequence[A | Exception]]],
        most: int = LARGEST_BATCH,
        company: Callable[[], int] = lambda: 0,
    ) -> None:
        self._serve, self._most, self._company = serve, most, company
        self._all_here = asyncio.Event()
        self._waiting: list[tuple[Q, asyncio.Future[A]]] = []
        self._serving: asyncio.Task[None] | None = None

    async def ask(self, question: Q) -> A:
        answer: asyncio.Future[A] = asyncio.get_running_loop().create_future()
        self._waiting.append((question, answer))
        if len(self._waiting) >= self._company():
            self._all_here.set()
        if self._serving is None or self._serving.done():
            self._serving = asyncio.create_task(self._serve_all(), context=Context())
        return await answer

    async def _serve_all(self) -> None:
        while batch := await self._next_batch():
            try:
                results = await self._serve([question for question, _ in batch])
            except Exception as error:
                results = [error] * len(batch)
            except asyncio.CancelledError:
                # A library can let one of its own escape. Nobody is to be left waiting for that.
                if self._serving and self._serving.cancelling():
                    raise
                results = [RetryLater("the call was cancelled")] * len(batch)
            for (_, answer), result in zip(batch, results, strict=True):
                if answer.cancelled():
                    continue
                if isinstance(result, Exception):
                    answer.set_exception(result)
                else:
                    answer.set_result(result)

    async def _next_batch(self) -> list[tuple[Q, asyncio.Future[A]]]:
        if 0 < len(self._waiting) < self._company():
            self._all_here.clear()
            await signalled(self._all_here, _LONGEST_WAIT_FOR_COMPANY)
        waiting = [asked for asked in self._waiting if not asked[1].cancelled()]
        self._waiting = waiting[self._most :]
        return waiting[: self._most]
