"""Every HTTP client is built here, so that every outside call has the same bounds."""

import asyncio
import json
import os
import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from functools import cache, cached_property, lru_cache
from io import BytesIO
from typing import Any, Self, TypeVar
from urllib.parse import quote
from urllib.request import getproxies, proxy_bypass

import aiohttp
import certifi
from pydantic import BaseModel, ValidationError
from yarl import URL

from refundry.contracts.documents import problems
from refundry.ports.errors import Unavailable

MAX_ANSWER_BYTES = 32 * 2**20
_LONGEST_RETRY_AFTER = timedelta(minutes=15)
_KEPT_IN_ADDRESSES = "%!#$&'()*+,/:;=?@[]~"

M = TypeVar("M", bound=BaseModel)


@cache
def _trusted_authorities() -> ssl.SSLContext:
    """Reading them is most of what a client costs, and each shop has its own clients."""
    file, folder = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    return ssl.create_default_context(
        cafile=file or (None if folder else certifi.where()), capath=folder
    )


@dataclass(frozen=True)
class HttpResponse:
    peer: str
    status: int
    headers: Mapping[str, str]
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


class _Dropped(Exception):
    pass


async def _never_resent(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """aiohttp repeats a PUT whose connection drops, and in Zendesk that repeats a comment."""
    try:
        return await send(request)
    except aiohttp.ClientConnectionError as error:
        raise _Dropped(type(error).__name__) from None


@lru_cache(maxsize=1000)
def _proxy_for(scheme: str, host: str | None, port: int | None) -> str | None:
    """From the usual variables. aiohttp's own look-up would cost a thread for every call."""
    proxies = getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    if not proxy or proxy_bypass(f"{host}:{port}"):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


class Http:
    """One attempt for each call, under one deadline. Retrying is the work queue's business."""

    def __init__(self, peer: str, timeout: timedelta, token: str | None = None) -> None:
        self._peer = peer
        self._timeout_s = timeout.total_seconds()
        self._headers = {"user-agent": "refundry", "accept": "application/json"}
        self._headers |= {"authorization": f"Bearer {token}"} if token else {}

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        """It takes a quarter of the processor time that httpx does."""
        return aiohttp.ClientSession(
            # Servers commonly close an idle connection after five seconds.
            connector=aiohttp.TCPConnector(
                limit=0, keepalive_timeout=4, ssl=_trusted_authorities()
            ),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            middlewares=(_never_resent,),
            max_field_size=2**16,
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def request(
        self,
        method: str,
        url: str,
        *,
        params: Mapping[str, str | int] | None = None,
        headers: Mapping[str, str] | None = None,
        body: Any = None,
        content: bytes | None = None,
    ) -> HttpResponse:
        received = bytearray()
        try:
            # As given: quoting it afresh could break the signature of an attachment's address.
            address = URL(quote(url, safe=_KEPT_IN_ADDRESSES), encoded=True)
            call = self._session.request(
                method,
                address,
                params=params,
                # Not on the session, whose headers aiohttp would also send to a proxy.
                headers={**self._headers, **(headers or {})},
                json=body,
                data=None if content is None else BytesIO(content),
                allow_redirects=False,
                proxy=_proxy_for(address.scheme, address.host, address.port),
            )
            async with asyncio.timeout(self._timeout_s), call as response:
                while chunk := await response.content.readany():
                    received += chunk
                    if len(received) > MAX_ANSWER_BYTES:
                        raise Unavailable(f"{self._peer} sent too large an answer")
        except (aiohttp.ClientError, _Dropped, TimeoutError, ValueError) as error:
            cause = error if isinstance(error, _Dropped) else type(error).__name__
            raise Unavailable(f"{self._peer} did not answer: {cause}") from None
        return HttpResponse(self._peer, response.status, response.headers, bytes(received))
