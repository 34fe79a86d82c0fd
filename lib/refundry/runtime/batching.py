"""Lets concurrent tasks share a round trip. An idle process makes none of them wait."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextvars import Context
from typing import Generic, TypeVar

Q = TypeVar("Q")
A = TypeVar("A")

LARGEST_BATCH = 200


class Batcher(Generic[Q, A]):
    """Serves together all that was asked while the batch before was being served.

    So an answer is never older than its question. `serve` answers in the order asked. An exception
    that it returns is raised to one asker, and one that it raises, to all.
    """

    def __init__(
        self,
        serve: Callable[[list[Q]], Awaitable[Sequence[A | Exception]]],
        most: int = LARGEST_BATCH,
    ) -> None:
        self._serve, self._most = serve, most
        self._waiting: list[tuple[Q, asyncio.Future[A]]] = []
        self._serving: asyncio.Task[None] | None = None

    async def ask(self, question: Q) -> A:
        answer: asyncio.Future[A] = asyncio.get_running_loop().create_future()
        self._waiting.append((question, answer))
        if self._serving is None or self._serving.done():
            self._serving = asyncio.create_task(self._serve_all(), context=Context())
        return await answer

    async def _serve_all(self) -> None:
        while waiting := [asked for asked in self._waiting if not asked[1].cancelled()]:
            batch, self._waiting = waiting[: self._most], waiting[self._most :]
            try:
                results = await self._serve([question for question, _ in batch])
            except Exception as error:
                results = [error] * len(batch)
            for (_, answer), result in zip(batch, results, strict=True):
                if answer.cancelled():
                    continue
                if isinstance(result, Exception):
                    answer.set_exception(result)
                else:
                    answer.set_result(result)
