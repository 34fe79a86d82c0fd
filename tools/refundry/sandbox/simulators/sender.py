"""Delivers webhooks in the background, to each replica in turn, until one takes them."""

import asyncio
from collections.abc import Callable

import aiohttp

# More patient than Zendesk, which tries five times, so that a service has time to restart.
_ATTEMPTS = 400
_RETRY_S = 0.25


class WebhookSender:
    """Posts signed bodies to `targets`, and tries again until one is taken."""

    def __init__(self, signed: Callable[[bytes], dict[str, str]]) -> None:
        self.targets: list[str] = []
        self._signed = signed
        self._in_flight: set[asyncio.Task[None]] = set()
        self._session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(sock_read=12))
        self._attempts = 0

    @property
    def undelivered(self) -> int:
        return len(self._in_flight)

    def post(self, body: bytes) -> None:
        if self.targets:
            task = asyncio.create_task(self._deliver(body))
            self._in_flight.add(task)
            task.add_done_callback(self._in_flight.discard)

    async def close(self) -> None:
        for task in self._in_flight:
            task.cancel()
        await self._session.close()

    async def _deliver(self, body: bytes) -> None:
        for _ in range(_ATTEMPTS):
            self._attempts += 1
            url = self.targets[self._attempts % len(self.targets)]
            try:
                async with self._session.post(url, data=body, headers=self._signed(body)) as answer:
                    if not (answer.status in (429, 503) and "retry-after" in answer.headers):
                        return
            except (aiohttp.ClientError, TimeoutError):
                pass
            await asyncio.sleep(_RETRY_S)
