"""The HTTP client against a server that writes exactly the bytes that a test gives it."""

import asyncio
import gzip
import logging
import ssl
import subprocess
from contextlib import AsyncExitStack
from datetime import timedelta

import pytest

from refundry.connectors import http as connector
from refundry.connectors import transport
from refundry.connectors.http import Http
from refundry.ports.errors import Unavailable

OK = b"HTTP/1.1 200 OK\r\n"
HANG_UP, STALL = object(), object()


def reply(body, *headers):
    return (
        OK
        + b"".join(h + b"\r\n" for h in headers)
        + b"Content-Length: %d\r\n\r\n" % len(body)
        + body
    )


class Server:
    def __init__(self, replies):
        self.replies, self.requests, self.connections = list(replies), [], 0
        self.stalled = asyncio.Event()

    async def serve(self, reader, writer):
        self.connections += 1
        try:
            while True:
                self.requests.append(await reader.readuntil(b"\r\n\r\n"))
                parts = self.replies.pop(0)
                for part in parts if isinstance(parts, list) else [parts]:
                    if part is HANG_UP:
                        return
                    if part is STALL:
                        self.stalled.set()
                        await reader.read()
                        return
                    writer.write(part)
        except (asyncio.IncompleteReadError, OSError):
            pass
        finally:
            writer.close()


@pytest.fixture
async def serving():
    async with AsyncExitStack() as resources:

        async def start(*replies, tls=None, deadline=timedelta(seconds=60)):
            server = Server(replies)
            listener = await asyncio.start_server(server.serve, "127.0.0.1", 0, ssl=tls)
            resources.callback(listener.close)
            port = listener.sockets[0].getsockname()[1]
            server.url = f"{'https' if tls else 'http'}://127.0.0.1:{port}"
            server.http = await resources.enter_async_context(Http("the peer", deadline))
            server.get = lambda path="/", **how: server.http.request(
                "GET", server.url + path, **how
            )
            return server

        yield start


@pytest.mark.parametrize(
    ("first", "connections"),
    [
        (reply(b"hello"), 1),
        (OK + b"Transfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n", 1),
        (b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + reply(b"hello"), 1),
        (reply(gzip.compress(b"hello", mtime=0), b"Content-Encoding: gzip"), 1),
        (reply(b"hello", b"Connection: close"), 2),
        ([OK + b"\r\nhello", HANG_UP], 2),
        (reply(b"hello") + reply(b"unasked"), 2),
    ],
)
async def test_a_body_is_read_however_it_is_framed_and_never_answers_the_next_call(
    serving, first, connections
):
    server = await serving(first, reply(b"again"))
    assert [(await server.get()).body for _ in range(2)] == [b"hello", b"again"]
    assert server.connections == connections


@pytest.mark.parametrize(
    "broken",
    [
        reply(b"hello")[:-1],
        OK + b"Transfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n",
        OK + b"Content-Le",
        b"220 mail server ready\r\n",
        reply(gzip.compress(b"hello", mtime=0)[:-4], b"Content-Encoding: gzip"),
        reply(b"hello", b"Content-Encoding: gzip"),
    ],
)
async def test_an_answer_that_is_cut_short_or_garbled_is_no_answer(serving, broken):
    server = await serving([broken, HANG_UP])
    with pytest.raises(Unavailable, match="the peer did not answer"):
        await server.get()


@pytest.mark.parametrize(
    "large",
    [
        reply(b"x" * 1001),
        reply(b"", b"Padding: " + b"x" * 1001),
        reply(gzip.compress(b"x" * 1001, mtime=0), b"Content-Encoding: gzip"),
    ],
)
async def test_an_answer_over_the_limit_is_refused(serving, monkeypatch, large):
    monkeypatch.setattr(connector, "MAX_ANSWER_BYTES", 1000)
    server = await serving(large)
    with pytest.raises(Unavailable, match="too large an answer"):
        await server.get()


async def test_the_deadline_covers_a_body_that_never_ends(serving):
    server = await serving([reply(b"hello")[:-1], STALL], deadline=timedelta(milliseconds=50))
    with pytest.raises(Unavailable, match="TimeoutError"):
        await server.get()


async def test_the_connection_of_an_abandoned_call_is_not_used_again(serving):
    server = await serving(STALL, reply(b"second"))
    abandoned = asyncio.create_task(server.get())
    await server.stalled.wait()
    abandoned.cancel()
    await asyncio.wait([abandoned])
    assert ((await server.get()).body, server.connections) == (b"second", 2)


async def test_a_connection_that_was_idle_too_long_is_not_used_again(serving, monkeypatch):
    monkeypatch.setattr(transport, "KEEP_ALIVE_S", -1)
    server = await serving(reply(b""), reply(b""))
    await server.get()
    await server.get()
    assert server.connections == 2


async def test_a_header_with_a_line_break_is_never_sent(serving):
    server = await serving(reply(b""))
    with pytest.raises(Unavailable, match="LocalProtocolError"):
        await server.get(headers={"authorization": "pasted\nwith a line break"})
    assert not server.requests


async def test_no_cookie_is_kept_and_no_address_is_logged(serving, caplog):
    caplog.set_level(logging.DEBUG)
    server = await serving(reply(b"", b"Set-Cookie: session=1"), reply(b""))
    await server.get()
    await server.get("/a b/../é?x=1", params={"email": "ana+1@example.com"})
    line, _, headers = server.requests[1].partition(b"\r\n")
    assert line == b"GET /a%20b/../%C3%A9?x=1&email=ana%2B1%40example.com HTTP/1.1"
    assert b"session" not in headers
    assert "HTTP Request" not in caplog.text


async def test_a_certificate_must_be_trusted_and_name_the_host(serving, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", key, "-out", certificate]
    await asyncio.to_thread(
        subprocess.run, [*make.split(), *names, *files], check=True, capture_output=True
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    untrusted = await serving(tls=tls)
    with pytest.raises(Unavailable, match="SSLCertVerificationError"):
        await untrusted.get()
    trusting = ssl.create_default_context(cafile=certificate)
    monkeypatch.setattr(connector, "_trusted_authorities", lambda: trusting)
    server = await serving(reply(b"hello"), tls=tls)
    assert (await server.get()).body == b"hello"
    with pytest.raises(Unavailable, match="SSLCertVerificationError"):
        await server.http.request("GET", server.url.replace("127.0.0.1", "localhost"))
