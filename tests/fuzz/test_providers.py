"""What shops and gateways answer, through the real connectors."""

import json
from contextlib import AsyncExitStack

import pytest
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st

from refundry.contracts.orders import Order
from refundry.ports.errors import Inconclusive, Unavailable
from refundry.sandbox.stores import SandboxShop, ShopPlan
from tests.builders import usd
from tests.connectors.conftest import Bench
from tests.fuzz.mutation import reshaped


class Replay:
    """Learns what the simulators answer to each call, then gives one such answer damaged."""

    def __init__(self, bench):
        self.bench, self.answers, self.damaged = bench, {}, {}

    def damage_all(self, change):
        """`change` is given each object in each answer."""
        self.damaged = {
            call: json.loads(json.dumps(answer), object_hook=change)
            for call, answer in self.answers.items()
        }

    async def __call__(self, request, proceed):
        call = request.path_qs, await request.read()
        if call not in self.answers:
            response = await proceed()
            if self.damaged or response.status != 200:
                return response
            self.answers[call] = json.loads(response.body)
            # Shopify's word on its cost limit could make the connector wait.
            self.answers[call].pop("extensions", None)
        return web.json_response(self.damaged.get(call, self.answers[call]))


@pytest.fixture(scope="module", params=["http", "stripe", "shopify"])
async def replay(request):
    async with AsyncExitStack() as resources:
        store = await SandboxShop.open("academy", ShopPlan(backend=request.param), None, resources)
        bench = Bench(store, resources)
        bench.backend = await bench.connect()
        lines = [{"name": "Mug", "price": "15.00"}, {"name": "Vase", "price": "30.00"}]
        await bench.refund(bench.sell(lines=lines, fulfilment="delivered"), usd("10"))
        replay = Replay(bench)
        for simulator in store.simulators:
            simulator.inject(".*", replay, times=10**9)
        assert (await bench.order()).left == usd("35")
        yield replay


# Each example is several calls over HTTP.
@settings(max_examples=settings.default.max_examples // 3)
@given(data=st.data())
async def test_an_order_can_be_judged_or_the_provider_is_said_to_be_unclear(replay, data):
    call = data.draw(st.sampled_from(list(replay.answers)))
    replay.damaged = {call: data.draw(reshaped([replay.answers[call]]))}
    try:
        found = await replay.bench.backend.order("#1001")
    except (Unavailable, Inconclusive):
        return
    if found:
        assert Order.model_validate_json(found.order.model_dump_json()) == found.order
        assert found.order.left <= found.order.paid


async def test_an_order_whose_refund_is_in_another_currency_goes_to_a_person(replay):
    def in_euros(member):
        is_refund = str(member.get("id")).startswith("re_")
        if "amountSet" in member and member.get("kind") == "REFUND":
            member["amountSet"]["presentmentMoney"]["currencyCode"] = "EUR"
        return member | {"currency": "EUR"} if is_refund else member

    replay.damage_all(in_euros)
    with pytest.raises((Inconclusive, Unavailable)):
        await replay.bench.backend.order("#1001")


@pytest.mark.parametrize("replay", ["shopify"], indirect=True)
@pytest.mark.parametrize(
    ("member", "damage", "error"),
    [
        ("orders", {"unasked": 1}, Unavailable),
        ("currencyCode", {"amount": 2**63}, Unavailable),
        ("refundableQuantity", {"id": "not an id"}, Inconclusive),
    ],
)
async def test_what_shopify_cannot_have_meant_is_not_retried_for_ever(
    replay, member, damage, error
):
    replay.damage_all(lambda found: found | damage if member in found else found)
    with pytest.raises(error):
        await replay.bench.backend.order("#1001")
