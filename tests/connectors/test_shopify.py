import asyncio
import gzip
import json
from datetime import UTC, datetime, timedelta

import graphql
import pytest

from refundry.connectors.shopify.api import quoted
from refundry.connectors.shopify.documents import documents
from refundry.contracts.orders import LineKind, Units
from refundry.contracts.payouts import OrderChange
from refundry.contracts.personal_data import Address
from refundry.ports.commerce import OrderChangeRequest
from refundry.ports.errors import Inconclusive, Unavailable
from refundry.sandbox.simulators.base import answer
from refundry.sandbox.simulators.shopify import objects
from refundry.sandbox.simulators.shopify.api import error
from refundry.sandbox.simulators.shopify.graph import GraphOperation
from tests.builders import NOW, usd

GRAPHQL = "POST .*graphql.json"


@pytest.fixture
async def bench(bench_on):
    return await bench_on("shopify")


@pytest.fixture(scope="module")
def schema(outside):
    with gzip.open(outside("specs/shopify-admin-2026-10.json.gz")) as file:
        introspection = json.load(file)
    return graphql.build_client_schema(introspection.get("data", introspection), assume_valid=True)


@pytest.mark.parametrize("name", documents())
def test_every_operation_fits_shopifys_schema(schema, name):
    document = graphql.parse(documents()[name])
    assert (
        graphql.validate(
            schema, document, [*graphql.specified_rules, graphql.NoDeprecatedCustomRule]
        )
        == []
    )


@pytest.mark.parametrize("name", documents())
def test_no_operation_costs_more_than_shopify_allows(name):
    assert 0 < GraphOperation(documents()[name], {}).cost <= 1000


async def test_what_is_sent_and_what_the_simulator_answers_fit_the_schema(bench, schema):
    sale = bench.sell(fulfilment="delivered", dispute="won", refunded={"amount": "1"})
    await bench.backend.order("#1001", with_history=True)
    await bench.backend.order("#404")
    await bench.refund(sale, usd("10"))
    await bench.backend.commerce.recent_orders("ana@example.com")
    lines = [{"name": f"Mug {n}", "price": "1", "returned": n % 2} for n in range(22)]
    bench.sell(id="#1002", lines=lines)
    home = Address(line1="5 Elm Row", city="Portland", region="OR", postcode="97201", country="US")
    for number, action in enumerate(
        ["change_address", "open_return", "reship", "credit", "cancel_order"]
    ):
        deed = OrderChange(
            action=action, credit=usd("1") if action == "credit" else None, expires_at=NOW
        )
        units = (Units(line_id="1", count=1),)
        await bench.backend.commerce.change(
            OrderChangeRequest("#1002", deed, f"po_{number:024}.0", units, home)
        )
    due_at = datetime.now(UTC) + timedelta(days=1)
    chargeback = bench.order_store.dispute(sale, "fraudulent", due_at, "needs_response")
    assert [one.id for one in await bench.backend.disputes.since(NOW)] == [chargeback.id]
    assert "#1002" in await bench.backend.commerce.changed_orders(
        datetime.now(UTC) - timedelta(hours=1)
    )
    file = await bench.backend.disputes.read(chargeback.id, with_money=True)
    assert file.record.fees == usd("15")
    await bench.backend.disputes.stage(file, "Our response", [])
    assert (chargeback.staged, chargeback.submitted) == ({"uncategorizedText": "Our response"}, [])
    assert len((await bench.order("#1002")).lines_of(LineKind.GOODS)) == 22
    assert {call.body["operationName"] for call in bench.shop.calls_to(GRAPHQL)} == set(documents())

    def resolve(source, info, **arguments):
        member = source[info.field_name]
        return member(**{k: v for k, v in arguments.items() if v}) if callable(member) else member

    for call in bench.shop.calls_to(GRAPHQL):
        query, variables = call.body["query"], call.body["variables"]
        root = bench.shop.store.root("another key" + call.body["operationName"])
        result = graphql.execute_sync(
            schema, graphql.parse(query), root, variable_values=variables, field_resolver=resolve
        )
        assert result.errors is None


async def test_only_the_order_with_exactly_that_name_is_found_however_far_down(bench):
    bench.sell("7.00")
    for number in range(120):
        bench.sell(id=f"#1001{number}")
    assert (await bench.order()).total == usd("7")
    assert await bench.backend.order("#100") is None


async def test_two_orders_with_one_name_go_to_a_person(bench):
    bench.sell(), bench.sell(id="#5000")
    bench.shop.store.overrides["#5000"] = {"name": "#1001"}
    with pytest.raises(Inconclusive, match="several"):
        await bench.order()


def test_a_search_value_stays_text():
    assert quoted('a" OR name:* \\') == '"a\\" OR name:* \\\\"'


async def test_without_access_to_old_orders_not_found_is_not_believed(bench):
    bench.sell(paid="-61d")
    bench.shop.store.scopes.remove("read_all_orders")
    with pytest.raises(Inconclusive) as raised:
        await bench.order()
    assert raised.value.result == "out_of_reach"


async def test_a_full_refund_is_what_was_captured_not_what_the_lines_add_up_to(bench):
    sale = bench.sell("87.96", lines=[{"name": "Mug", "price": "87.96"}])
    shown = objects.order_object(sale, live=False)["lineItems"](1)
    shown["nodes"][0] |= {"discountAllocations": [], "taxLines": []}
    shown["nodes"][0]["originalTotalSet"]["presentmentMoney"]["amount"] = "87.957975"
    bench.shop.store.overrides["#1001"] = {"lineItems": shown}
    assert [line.price for line in (await bench.order()).lines] == [usd("87.96")]
    await bench.refund(sale, (await bench.order()).left)
    assert sale.paid_out == [usd("87.96")]


async def test_an_order_paid_outside_any_gateway_goes_to_a_person(bench):
    sale = bench.sell()
    cash = objects.transaction(sale.record.payments[0], "USD", live=False)
    bench.shop.store.overrides["#1001"] = {"transactions": [cash | {"manualPaymentGateway": True}]}
    with pytest.raises(Inconclusive, match="move no money"):
        await bench.order()


async def test_an_authorisation_and_its_capture_are_one_payment(bench):
    sale = bench.sell()
    held = objects.transaction(sale.record.payments[0], "USD", live=False) | {
        "kind": "AUTHORIZATION"
    }
    taken = held | {"id": "gid://shopify/OrderTransaction/2", "kind": "CAPTURE"}
    bench.shop.store.overrides["#1001"] = {"transactions": [held]}
    assert not (await bench.order()).paid
    bench.shop.store.overrides["#1001"]["transactions"].append(taken | {"parentTransaction": held})
    assert [(p.id, p.status) for p in (await bench.order()).payments] == [("2", "settled")]


@pytest.mark.parametrize(
    "fulfilment", ["pending", "shipped", "delivered", "lost", "seller_cancelled", "unknown"]
)
async def test_fulfilment_and_flags_are_read_from_shipments_and_tags(bench, fulfilment):
    bench.sell(fulfilment=fulfilment, flags=["manual_review"])
    order = await bench.order()
    assert (order.fulfilment, order.manual_review, order.technical_failure) == (
        fulfilment,
        True,
        False,
    )


@pytest.mark.parametrize(
    "body",
    [
        error("INTERNAL_SERVER_ERROR"),
        {"data": {"orders": {"nodes": []}}, **error("ACCESS_DENIED")},
        {"data": {"orders": None}},
        {"errors": "Not Found"},
    ],
)
async def test_an_error_inside_a_200_is_not_an_empty_result(bench, body):
    bench.shop.inject(GRAPHQL, answer(200, body))
    with pytest.raises(Unavailable):
        await bench.backend.order("#1001")


async def test_a_token_that_has_expired_is_renewed_once(bench):
    bench.sell()
    await bench.order()
    bench.shop.expire_tokens()
    await asyncio.gather(bench.order(), bench.order())
    assert len(bench.shop.calls_to("POST /admin/oauth/access_token")) == 2


async def test_calls_wait_for_their_points_rather_than_being_throttled(bench):
    bench.sell()
    bench.shop.bucket, bench.shop.restore_rate = 1000, 3000
    for _ in range(12):
        assert (await bench.order()).total == usd("45")
    assert bench.shop.throttled <= 2
