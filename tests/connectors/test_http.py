from datetime import timedelta

import pytest
from aiohttp import web

from refundry.connectors import http as connector
from refundry.connectors.http import Http
from refundry.ports.errors import Unavailable
from refundry.sandbox.simulators.base import Simulator, answer, lose_reply


@pytest.fixture
async def peer():
    async def echo(request):
        return web.json_response({"host": request.host, "address": str(request.rel_url)})

    simulator = Simulator()
    simulator.app.router.add_route("*", "/{path:.*}", echo)
    async with simulator:
        yield simulator


@pytest.fixture
async def http():
    async with Http("the peer", timedelta(seconds=60)) as client:
        yield client


@pytest.mark.parametrize("method", ["GET", "PUT", "POST"])
async def test_a_call_whose_connection_drops_is_never_sent_again(peer, http, method):
    await http.request("GET", f"{peer.url}/opens-the-connection")
    peer.inject(".*", lose_reply)
    with pytest.raises(Unavailable, match="the peer did not answer: RemoteProtocolError"):
        await http.request(method, f"{peer.url}/once", body={"comment": "Refunded."})
    assert len(peer.calls_to(f"{method} /once")) == 1


async def test_an_address_is_sent_as_it_was_signed(peer, http):
    signed = "/file/a%2Fb?name=caf%c3%a9%3Bx&signature=a%2Bb%3D~"
    assert signed.encode() in (await http.request("GET", peer.url + signed)).body


async def test_a_redirect_is_not_followed(peer, http):
    peer.inject("GET /moved", answer(302, headers={"Location": "/elsewhere"}))
    moved = await http.request("GET", f"{peer.url}/moved")
    assert (moved.status, moved.headers["location"], len(peer.calls)) == (302, "/elsewhere", 1)


@pytest.fixture
def proxy(peer, monkeypatch):
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, peer.url)
    monkeypatch.setenv("no_proxy", "")
    connector._route_to.cache_clear()
    yield peer
    connector._route_to.cache_clear()


async def test_the_environment_names_the_proxy_and_the_exceptions(proxy, http, monkeypatch):
    async with Simulator() as first, Simulator() as second:
        monkeypatch.setenv("no_proxy", second.url.removeprefix("http://"))
        await http.request("GET", f"{first.url}/proxied")
        await http.request("GET", f"{second.url}/direct")
    assert [[c.path for c in one.calls] for one in (proxy, second)] == [["/proxied"], ["/direct"]]


async def test_a_proxy_is_not_shown_the_token(proxy):
    shown = []

    async def refuse(request, _proceed):
        shown.append(str(request.headers))
        return web.Response(status=403)

    proxy.inject("CONNECT .*", refuse)
    async with Http("the shop", timedelta(seconds=60), "the-token") as http, Simulator() as shop:
        with pytest.raises(Unavailable):
            await http.request("GET", shop.url.replace("http:", "https:"))
    (headers,) = shown
    assert "the-token" not in headers
