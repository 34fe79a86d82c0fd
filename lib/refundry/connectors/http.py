"""The HTTP client for all outside calls, so that each has the same limits."""

import asyncio
import json
import logging
import os
import re
import ssl
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from functools import cache, lru_cache
from typing import Any, Self, TypeVar
from urllib.parse import quote, urlencode
from urllib.request import getproxies, proxy_bypass

import certifi
import httpx
from pydantic import BaseModel, ValidationError

from refundry.connectors.transport import KEEP_ALIVE_S, DirectTransport, ResponseTooLarge
from refundry.contracts.documents import problems
from refundry.ports.errors import TooLarge, Unavailable, Unreachable

MAX_ANSWER_BYTES = 32 * 2**20
_LONGEST_RETRY_AFTER = timedelta(minutes=15)
_KEPT_IN_ADDRESSES = "%!#$&'()*+,/:;=?@[]~"
_ADDRESS = re.compile(r"(?P<origin>\w+://[^/?#]+)/?(?P<rest>[^#]*)")
_HEADERS = {"user-agent": "refundry", "accept": "application/json", "accept-encoding": "gzip"}

M = TypeVar("M", bound=BaseModel)

# httpx would log every address, and a query can hold a customer's e-mail address.
logging.getLogger("httpx").setLevel(logging.WARNING)


@cache
def _trusted_authorities() -> ssl.SSLContext:
    """Loads the certificate authorities, once for all clients."""
    file, folder = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    return ssl.create_default_context(
        cafile=file or (None if folder else certifi.where()), capath=folder
    )


@dataclass(frozen=True)
class HttpResponse:
    """A whole response, with the name of whoever sent it."""

    peer: str
    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def retry_after(self) -> timedelta | None:
        """The wait that the `Retry-After` header asks for, up to a limit."""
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
        """Returns the error to raise for a status that the caller has no use for."""
        return Unavailable(f"{self.peer} answered {self.status}", self.retry_after)

    def parse(self, model: type[M]) -> M:
        """Reads a successful response's JSON. Raises `Unavailable` for anything else."""
        if not self.ok:
            raise self.unexpected()
        try:
            return model.model_validate_json(self.body)
        except ValidationError as error:
            kind = TooLarge if error.errors()[0]["type"] == "too_long" else Unavailable
            raise kind(f"{self.peer} broke its contract: {problems(error)[0]}") from None


class _NoCookies(httpx.Cookies):
    def extract_cookies(self, response: httpx.Response) -> None:
        """Keeps none. httpx would otherwise copy every response's headers to look for them."""


class _Client(httpx.AsyncClient):
    cookies: Any = _NoCookies()


@lru_cache(maxsize=1000)
def _route_to(origin: str) -> tuple[httpx.URL, str | None]:
    """Returns an origin, parsed, and the proxy that the environment names for it."""
    url, proxies = httpx.URL(origin), getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    port = url.port or (443 if url.scheme == "https" else 80)
    if not proxy or proxy_bypass(f"{url.host}:{port}"):
        return url, None
    return url, proxy if "://" in proxy else f"http://{proxy}"


class Http:
    """Calls one outside service: one attempt for each call, under one deadline.

    It follows no redirect and keeps no cookie. Retrying is left to the work queue.
    """

    def __init__(self, peer: str, timeout: timedelta, token: str | None = None) -> None:
        self._peer = peer
        self._timeout_s = timeout.total_seconds()
        self._headers = _HEADERS | ({"authorization": f"Bearer {token}"} if token else {})
        self._clients: dict[str | None, httpx.AsyncClient] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for client in self._clients.values():
            await client.aclose()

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
        """Sends `body` as JSON, or `content` as it is. Raises `Unavailable` if no answer comes.

        The names in `headers` are in lower case.
        """
        sent = {**self._headers, **(headers or {})}
        if body is not None:
            content, sent["content-type"] = json.dumps(body).encode(), "application/json"
        try:
            origin, target = _split(url, params)
            address, proxy = _route_to(origin)
            if proxy:
                request = httpx.Request(method, origin + target, headers=sent, content=content)
            else:
                # As `target`, the path is sent as it is, and httpx need not parse it.
                extensions = {"target": target.encode()}
                request = httpx.Request(
                    method, address, headers=sent, content=content, extensions=extensions
                )
            async with asyncio.timeout(self._timeout_s):
                response = await self._client(proxy).send(request, stream=True)
                received = await _read(response)
        except ResponseTooLarge:
            raise TooLarge(f"{self._peer} sent too large an answer") from None
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, zlib.error) as error:
            kind = Unreachable if isinstance(error, httpx.ConnectError) else Unavailable
            raise kind(f"{self._peer} did not answer: {_kind_of(error)}") from None
        return HttpResponse(self._peer, response.status_code, response.headers, received)

    def _client(self, proxy: str | None) -> httpx.AsyncClient:
        if proxy not in self._clients:
            transport: httpx.AsyncBaseTransport
            if proxy:
                limits = httpx.Limits(max_connections=None, keepalive_expiry=KEEP_ALIVE_S)
                transport = httpx.AsyncHTTPTransport(
                    _trusted_authorities(), proxy=proxy, limits=limits
                )
            else:
                transport = DirectTransport(_trusted_authorities, MAX_ANSWER_BYTES)
            self._clients[proxy] = _Client(transport=transport, timeout=None, trust_env=False)
        return self._clients[proxy]


def _split(url: str, params: Mapping[str, str | int] | None) -> tuple[str, str]:
    """Splits an address into its origin, and its path with the query.

    What is quoted already stays as it is: quoting it afresh could break an address's signature.
    """
    if (parts := _ADDRESS.match(url)) is None:
        raise httpx.InvalidURL("it has no scheme or no host")
    target = "/" + quote(parts["rest"], safe=_KEPT_IN_ADDRESSES)
    if params:
        target += ("&" if "?" in target else "?") + urlencode(params)
    return parts["origin"], target


async def _read(response: httpx.Response) -> bytes:
    """Reads a body within the limit of size, which httpx's own unpacking would not keep to."""
    received = bytearray()
    try:
        async for part in response.aiter_raw():
            received += part
            if len(received) > MAX_ANSWER_BYTES:
                raise ResponseTooLarge("as it was sent")
    finally:
        await response.aclose()
    if not received or response.headers.get("content-encoding", "").lower() != "gzip":
        return bytes(received)
    gzip = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)
    unpacked = gzip.decompress(received, MAX_ANSWER_BYTES + 1)
    if len(unpacked) > MAX_ANSWER_BYTES:
        raise ResponseTooLarge("once unpacked")
    if not gzip.eof:
        raise httpx.DecodingError("the body is cut short")
    return unpacked


def _kind_of(error: Exception) -> str:
    """Names an error without its message, which may quote an address or a header."""
    cause = error.__cause__ if isinstance(error, httpx.ConnectError) else None
    return type(cause if isinstance(cause, ssl.SSLError) else error).__name__
