"""Every HTTP client is built here, so that every outside call has the same bounds."""

import asyncio
import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any, Self, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from refundry.contracts.documents import problems
from refundry.runtime.waiting import RetryLater

MAX_ANSWER_BYTES = 32 * 2**20
_LONGEST_RETRY_AFTER = timedelta(minutes=15)

M = TypeVar("M", bound=BaseModel)

# Reading the certificates is most of what a client costs, and each shop has its own clients.
_trusted_authorities = cache(httpx.create_ssl_context)


class Unavailable(RetryLater):
    """No usable answer came. If the request changes something, it may or may not have done so."""


@dataclass(frozen=True)
class Answer:
    peer: str
    status: int
    headers: httpx.Headers
    body: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def retry_after(self) -> timedelta | None:
        seconds = self.headers.get("retry-after", "")
        if not (seconds.isascii() and seconds.isdigit() and len(seconds) < 9):
            return None
        return min(timedelta(seconds=int(seconds)), _LONGEST_RETRY_AFTER)

    @property
    def error_code(self) -> object:
        """The `error` member of a JSON body, if there is one."""
        try:
            return json.loads(self.body)["error"]
        except (ValueError, TypeError, KeyError, RecursionError):
            return None

    def unexpected(self) -> Unavailable:
        return Unavailable(f"{self.peer} answered {self.status}", self.retry_after)

    def parse(self, model: type[M]) -> M:
        if not self.ok:
            raise self.unexpected()
        try:
            return model.model_validate_json(self.body)
        except ValidationError as error:
            raise Unavailable(f"{self.peer} broke its contract: {problems(error)[0]}") from None


class Http:
    """One attempt for each call, under one deadline. Retrying is the work queue's business."""

    def __init__(self, peer: str, timeout: timedelta, token: str | None = None) -> None:
        self._peer = peer
        self._timeout_s = timeout.total_seconds()
        # httpx's own transport never resends. aiohttp's repeats a PUT whose connection drops, and
        # in Zendesk a repeated PUT is a repeated comment.
        self._client = httpx.AsyncClient(
            headers={"user-agent": "refundry", "accept": "application/json"}
            | ({"authorization": f"Bearer {token}"} if token else {}),
            timeout=None,  # noqa: S113 - `request` sets one deadline for the whole call.
            follow_redirects=False,
            verify=_trusted_authorities(),
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.aclose()

    async def request(
        self,
        method: str,
        url: str,
        *,
        params: Mapping[str, str | int] | None = None,
        headers: Mapping[str, str] | None = None,
        body: Any = None,
        content: bytes | None = None,
    ) -> Answer:
        call = self._client.stream(
            method, url, params=params, headers=headers, json=body, content=content
        )
        received = bytearray()
        try:
            async with asyncio.timeout(self._timeout_s), call as response:
                async for chunk in response.aiter_bytes():
                    received += chunk
                    if len(received) > MAX_ANSWER_BYTES:
                        raise Unavailable(f"{self._peer} sent too large an answer")
        except (httpx.HTTPError, TimeoutError) as error:
            raise Unavailable(f"{self._peer} did not answer: {type(error).__name__}") from None
        return Answer(self._peer, response.status_code, response.headers, bytes(received))
