"""An HTTP/1.1 transport for httpx, on the parser that uvicorn uses.

httpx's own transport costs several times the processor time, and more the more calls are in
flight; `benchmarks.http_clients` compares them.
"""

import asyncio
import socket
import ssl
import time
from collections import defaultdict, deque
from collections.abc import Callable
from typing import cast

import aiohappyeyeballs
import httptools
import httpx

# Servers commonly close an idle connection after five seconds.
KEEP_ALIVE_S = 4

_Origin = tuple[str, bytes, int | None]


class ResponseTooLarge(httpx.TransportError):
    """The response is over the limit of size."""


class _Connection(asyncio.Protocol):
    """One connection, which carries one request at a time. The parser calls its `on_` methods."""

    _socket: asyncio.Transport

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = self._bytes_left = max_bytes
        self._parser = httptools.HttpResponseParser(self)
        self._response: asyncio.Future[httpx.Response] | None = None
        self._headers: list[tuple[bytes, bytes]] = []
        self._body: list[bytes] = []
        self._in_body = False
        self.idle_since = 0.0

    @property
    def is_open(self) -> bool:
        return not self._socket.is_closing()

    def close(self) -> None:
        self._socket.abort()

    def send(self, message: bytes) -> asyncio.Future[httpx.Response]:
        """Writes a request, and returns the future of its response."""
        self._bytes_left = self._max_bytes
        self._response = asyncio.get_running_loop().create_future()
        if self.is_open:
            self._socket.write(message)
        else:
            self._fail(httpx.RemoteProtocolError("the server closed the connection"))
        return self._response

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._socket = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._bytes_left -= len(data)
        if self._bytes_left < 0:
            self._fail(ResponseTooLarge("the response is too large"))
            return
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self._fail(httpx.RemoteProtocolError("the response is not HTTP"))

    def connection_lost(self, exc: Exception | None) -> None:
        names = {name.lower() for name, _ in self._headers}
        if self._in_body and not exc and not names & {b"content-length", b"transfer-encoding"}:
            # A body that states no length ends with the connection.
            self._finish()
        self._fail(httpx.RemoteProtocolError("the server closed the connection"))

    def on_message_begin(self) -> None:
        self._headers, self._body = [], []
        if self._response is None:
            # Nothing was asked, and this must never pass for the response to the next request.
            self.close()

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers.append((name, value.rstrip()))

    def on_headers_complete(self) -> None:
        self._in_body = True

    def on_body(self, part: bytes) -> None:
        self._body.append(part)

    def on_message_complete(self) -> None:
        self._in_body = False
        # A 1xx only announces the response.
        if self._parser.get_status_code() >= 200:
            if not self._parser.should_keep_alive() or self._socket.get_write_buffer_size():
                self.close()
            self._finish()

    def _finish(self) -> None:
        waiting, self._response = self._response, None
        if waiting and not waiting.done():
            status, body = self._parser.get_status_code(), httpx.ByteStream(b"".join(self._body))
            waiting.set_result(httpx.Response(status, headers=self._headers, stream=body))
        self._body = []

    def _fail(self, error: httpx.TransportError) -> None:
        self.close()
        waiting, self._response = self._response, None
        if waiting and not waiting.done():
            waiting.set_exception(error)


class DirectTransport(httpx.AsyncBaseTransport):
    """Sends each request once, over connections that it keeps open, and reads the whole response.

    It has no time limit, no proxy and no HEAD. `tls` is called only for an https address.
    """

    def __init__(self, tls: Callable[[], ssl.SSLContext], max_bytes: int) -> None:
        self._tls, self._max_bytes = tls, max_bytes
        self._idle: defaultdict[_Origin, deque[_Connection]] = defaultdict(deque)

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url, message = request.url, _serialized(request)
        idle = self._idle[url.scheme, url.raw_host, url.port]
        connection = _reusable(idle) or await self._connect(url)
        try:
            response = await connection.send(message)
        except BaseException:
            # Its response may still come, and would be taken for the next request's.
            connection.close()
            raise
        connection.idle_since = time.monotonic()
        idle.append(connection)
        return response

    async def aclose(self) -> None:
        for idle in self._idle.values():
            while idle:
                idle.pop().close()

    async def _connect(self, url: httpx.URL) -> _Connection:
        if url.scheme not in ("http", "https"):
            raise httpx.UnsupportedProtocol("the address is neither http nor https")
        loop, host, secure = (
            asyncio.get_running_loop(),
            url.raw_host.decode(),
            url.scheme == "https",
        )
        port = url.port or (443 if secure else 80)
        try:
            tls = self._tls() if secure else None
            addresses = await loop.getaddrinfo(host, port, type=socket.SOCK_STREAM)
            _, connection = await loop.create_connection(
                lambda: _Connection(self._max_bytes),
                sock=await aiohappyeyeballs.start_connection(addresses, happy_eyeballs_delay=0.25),
                ssl=tls,
                server_hostname=host if secure else None,
            )
        except (OSError, OverflowError) as error:
            raise httpx.ConnectError(str(error)) from error
        return connection


def _reusable(idle: deque[_Connection]) -> _Connection | None:
    """Takes the open connection that was used last, and closes those that were idle too long."""
    too_old = time.monotonic() - KEEP_ALIVE_S
    while idle and idle[0].idle_since < too_old:
        idle.popleft().close()
    while idle:
        if (connection := idle.pop()).is_open:
            return connection
    return None


def _serialized(request: httpx.Request) -> bytes:
    target = request.extensions.get("target") or request.url.raw_path
    lines = [b"%s %s HTTP/1.1" % (request.method.encode(), target)]
    lines += [name + b": " + value for name, value in request.headers.raw]
    head = b"\r\n".join(lines)
    if not head.count(b"\r") == head.count(b"\n") == len(lines) - 1:
        raise httpx.LocalProtocolError("a header holds a line break")
    return b"".join((head, b"\r\n\r\n", request.content))
