from datetime import timedelta

import pytest
from aiohttp import web

from refundry.connectors import http as connector
from refundry.connectors.http import Http, Unavailable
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
    with pytest.raises(Unavailable, match="the peer did not answer: ServerDisconnectedError"):
        await http.request(method, f"{peer.url}/once", body={"comment": "Refunded."})
    assert len(peer.calls_to(f"{method} /once")) == 1


async def test_an_address_is_sent_as_it_was_signed(peer, http):
    signed = "/file/a%2Fb?name=caf%c3%a9%3Bx&signature=a%2Bb%3D~"
    assert signed.encode() in (await http.request("GET", peer.url + signed)).body


async def test_a_redirect_is_not_followed(peer, http):
    peer.inject("GET /moved", answer(302, headers={"Location": "/elsewhere"}))
    moved = await http.request("GET", f"{peer.url}/moved")
    assert (moved.status, moved.headers["location"], len(peer.calls)) == (302, "/elsewhere", 1)


async def test_the_proxy_that_the_environment_names_is_used(peer, http, monkeypatch):
    monkeypatch.setenv("http_proxy", peer.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    connector._proxy_for.cache_clear()
    async with Simulator() as other:
        named = other.url.replace("127.0.0.1", "localhost")
        assert (await http.request("GET", f"{named}/proxied")).ok
        assert (await http.request("GET", f"{other.url}/direct")).status == 404
    connector._proxy_for.cache_clear()
    assert [call.path for call in peer.calls + other.calls] == ["/proxied", "/direct"]
