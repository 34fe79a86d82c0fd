"""Sends signed webhooks, indented and with a trailing newline as Zendesk's are."""

import asyncio
import base64
import hmac
import json
import secrets
from collections import Counter

import aiohttp

from refundry.sandbox.simulators.zendesk.account import stamp

# More patient than Zendesk, which tries five times, so that a service has time to restart.
_ATTEMPTS = 400
_RETRY_S = 0.25


class Webhooks:
    def __init__(self) -> None:
        self.secret = secrets.token_urlsafe(32)
        self.targets: list[str] = []
        self.sent: Counter[int] = Counter()
        # While this is set, pointers pile up in it instead of being sent.
        self.withheld: list[int] | None = None
        self._in_flight: set[asyncio.Task[None]] = set()
        self._session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(sock_read=12))
        self._turn = 0

    @property
    def undelivered(self) -> int:
        return len(self._in_flight)

    def signed(self, body: bytes) -> dict[str, str]:
        timestamp = stamp()
        signature = hmac.digest(self.secret.encode(), timestamp.encode() + body, "sha256")
        return {
            "content-type": "application/json; charset=utf-8",
            "x-zendesk-webhook-invocation-id": secrets.token_hex(13).upper(),
            "x-zendesk-webhook-signature": base64.b64encode(signature).decode(),
            "x-zendesk-webhook-signature-timestamp": timestamp,
        }

    def announce(self, ticket_id: int) -> None:
        self.sent[ticket_id] += 1
        if self.withheld is None:
            self.send(ticket_id)
        else:
            self.withheld.append(ticket_id)

    def send(self, ticket_id: int) -> None:
        task = asyncio.create_task(self._deliver(ticket_id))
        self._in_flight.add(task)
        task.add_done_callback(self._in_flight.discard)

    async def close(self) -> None:
        for task in self._in_flight:
            task.cancel()
        await self._session.close()

    async def _deliver(self, ticket_id: int) -> None:
        body = (json.dumps({"ticket_id": str(ticket_id)}, indent=2) + "\n").encode()
        for _ in range(_ATTEMPTS):
            self._turn += 1
            url = self.targets[self._turn % len(self.targets)]
            try:
                async with self._session.post(url, data=body, headers=self.signed(body)) as answer:
                    if not (answer.status in (429, 503) and "retry-after" in answer.headers):
                        return
            except (aiohttp.ClientError, TimeoutError):
                pass
            await asyncio.sleep(_RETRY_S)
