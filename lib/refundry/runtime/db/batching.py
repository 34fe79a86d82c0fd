"""Lets concurrent tasks share a round trip. A task that is alone never waits for others."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextvars import Context
from datetime import timedelta
from typing import Generic, TypeVar

import asyncpg

from refundry.runtime.jobs.retry import RetryLater
from refundry.runtime.jobs.waiting import signalled

Q = TypeVar("Q")
A = TypeVar("A")

LARGEST_BATCH = 200
_LONGEST_WAIT_FOR_SIBLINGS = timedelta(milliseconds=25)
# After one of these, nobody knows whether the transaction was committed.
_CONNECTION_LOST = (
    OSError,
    asyncpg.InterfaceError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
)

Serve = Callable[[list[Q]], Awaitable[Sequence[A | Exception]]]


class Batcher(Generic[Q, A]):
    """Serves together all that was asked while the batch before was being served.

    So an answer is never older than its question. `serve` answers in the order asked. An exception
    that it returns is raised to one asker, and one that it raises, to all. `siblings` says how many
    tasks are at work and may ask soon: a smaller batch waits a moment for them.
    """

    def __init__(
        self, serve: Serve[Q, A], most: int = LARGEST_BATCH, siblings: Callable[[], int] = lambda: 0
    ) -> None:
        self._serve, self._most, self._siblings = serve, most, siblings
        self._waiting: list[tuple[Q, asyncio.Future[A]]] = []
        self._all_have_asked = asyncio.Event()
        self._serving: asyncio.Task[None] | None = None

    async def ask(self, question: Q) -> A:
        answer: asyncio.Future[A] = asyncio.get_running_loop().create_future()
        self._waiting.append((question, answer))
        if len(self._waiting) >= self._siblings():
            self._all_have_asked.set()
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
        if 0 < len(self._waiting) < min(self._siblings(), self._most):
            self._all_have_asked.clear()
            await signalled(self._all_have_asked, _LONGEST_WAIT_FOR_SIBLINGS)
        waiting = [asked for asked in self._waiting if not asked[1].cancelled()]
        self._waiting = waiting[self._most :]
        return waiting[: self._most]


def each_alone_on_failure(commit: Serve[Q, A]) -> Serve[Q, A]:
    """Makes a shared commit safe to share: if it fails, each member is committed by itself."""

    async def serve(members: list[Q]) -> Sequence[A | Exception]:
        try:
            return await commit(members)
        except Exception as error:
            if len(members) == 1 or isinstance(error, _CONNECTION_LOST):
                return [error] * len(members)
        return [(await serve([member]))[0] for member in members]

    return serve
