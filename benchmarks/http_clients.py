"""Measures the processor time that one outside call costs with each HTTP client.

python -m benchmarks.http_clients [CALLS] [AT_ONCE]

A server in another process answers with 2 kB of JSON after 5 ms. Half the calls read, and half
write 1 kB. Only the client's process is timed; the figure is the median of three rounds.
"""

import asyncio
import multiprocessing
import socket
import ssl
import statistics
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from datetime import timedelta
from typing import Any

import aiohttp
import httpx
import httpx2
import uvloop
from aiohttp import web
from httpx_aiohttp import AiohttpTransport

from refundry.connectors.http import MAX_ANSWER_BYTES, Http
from refundry.connectors.transport import DirectTransport

_HEADERS = {"authorization": "Bearer " + "t" * 40}
_WRITTEN = {"ticket": {"comment": {"body": "w" * 1000}}}
_ROUNDS = 3

# Takes a method, an address and a JSON body, and returns the status.
Call = Callable[[str, str, Any], Awaitable[int]]


def _serve(listener: socket.socket) -> None:
    async def answer(request: web.Request) -> web.Response:
        await request.read()
        await asyncio.sleep(0.005)
        return web.json_response({"audits": ["r" * 2000]})

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", answer)
    web.run_app(app, sock=listener, print=None, access_log=None)


async def _clients(resources: AsyncExitStack) -> dict[str, Call]:
    async def through(client: httpx.AsyncClient | httpx2.AsyncClient) -> Call:
        resources.push_async_callback(client.aclose)

        async def call(method: str, url: str, body: Any) -> int:
            return (await client.request(method, url, headers=_HEADERS, json=body)).status_code

        return call

    session = await resources.enter_async_context(aiohttp.ClientSession())
    http = await resources.enter_async_context(Http("the server", timedelta(seconds=30)))

    async def bare(method: str, url: str, body: Any) -> int:
        async with session.request(method, url, headers=_HEADERS, json=body) as response:
            await response.read()
            return response.status

    async def shipped(method: str, url: str, body: Any) -> int:
        return (await http.request(method, url, headers=_HEADERS, body=body)).status

    direct = DirectTransport(ssl.create_default_context, MAX_ANSWER_BYTES)
    return {
        "httpx, its own transport": await through(httpx.AsyncClient(trust_env=False)),
        "httpx2, its own transport": await through(httpx2.AsyncClient(trust_env=False)),
        "httpx, httpx-aiohttp": await through(httpx.AsyncClient(transport=AiohttpTransport())),
        "httpx, DirectTransport": await through(httpx.AsyncClient(transport=direct)),
        "Http, as the services use it": shipped,
        "aiohttp, without httpx": bare,
    }


async def _microseconds_each(call: Call, url: str, calls: int, at_once: int) -> float:
    numbers = iter(range(calls))

    async def caller() -> None:
        for number in numbers:
            method, body = ("PUT", _WRITTEN) if number % 2 else ("GET", None)
            assert await call(method, f"{url}/api/v2/tickets/{number}?include=users", body) == 200

    began = time.process_time()
    await asyncio.gather(*(caller() for _ in range(at_once)))
    return (time.process_time() - began) / calls * 1e6


async def _compare(url: str, calls: int = 1000, at_once: int = 32) -> None:
    async with AsyncExitStack() as resources:
        for name, call in (await _clients(resources)).items():
            await _microseconds_each(call, url, 2 * at_once, at_once)
            rounds = [await _microseconds_each(call, url, calls, at_once) for _ in range(_ROUNDS)]
            print(f"{name:32}{statistics.median(rounds):6.0f} µs a call")


def main() -> None:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = multiprocessing.Process(target=_serve, args=(listener,), daemon=True)
        server.start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        uvloop.run(_compare(url, *map(int, sys.argv[1:])))


if __name__ == "__main__":
    main()
