"""What live Shopify stores answered, through the connector and beside the simulator."""

import json

import pytest

from refundry.connectors.shopify.documents import documents
from refundry.contracts.payouts import Breakdown
from refundry.ports.errors import Declined
from refundry.sandbox.simulators.base import answer
from refundry.sandbox.simulators.shopify.graph import GraphOperation
from tests.builders import usd
from tests.connectors.shopify import SHIRTS, change, on_operation, sent, shown_order, units

RETURN_REFUSALS = ["missingReasonCreate", "otherBlankNoteCreate"]
REFUND_REFUSALS = [
    ("refundCreate-quantity-errors", "unknownOrder"),
    ("refundCreate-quantity-errors", "overRefundQuantityLineItem"),
    ("refundCreate-quantity-errors", "overRefundAmountNoAllow"),
    ("refundCreate-idempotent-and-errors", "missingParent"),
]


@pytest.fixture
async def bench(bench_on):
    return await bench_on("shopify")


@pytest.fixture
def recorded(outside):
    return lambda name: json.loads(outside(f"recorded/payments/shopify-{name}.json").read_text())


def body_of(call):
    return call["response"].get("payload", call["response"])


def errors_in(data):
    (payload,) = data.values()
    return [error["message"] for error in payload["userErrors"]]


def simulated(bench, operation, **variables):
    graph = GraphOperation(documents()[operation], variables)
    return graph.answer(bench.shop.store.root(graph.idempotency_key))


@pytest.mark.parametrize("case", RETURN_REFUSALS)
async def test_the_simulator_refuses_the_returns_that_a_live_store_did(bench, recorded, case):
    call, sale = recorded("returnCreate-no-reason")[case], bench.sell(fulfilment="delivered")
    asked = call["variables"]["returnInput"] | {"orderId": shown_order(bench, sale)["id"]}
    refused = simulated(bench, "OpenReturn", input=asked)
    assert (errors_in(refused), sale.done) == (errors_in(body_of(call)["data"]), [])
    on_operation(bench.shop, "OpenReturn", answer(200, body_of(call)))
    with pytest.raises(Declined):
        await change(bench, "open_return", {"1": 1})


@pytest.mark.parametrize(
    ("file", "case"), [*REFUND_REFUSALS, ("refundCreate-idempotent-and-errors", "invalidKind")]
)
async def test_the_simulator_refuses_the_refunds_that_a_live_store_did(bench, recorded, file, case):
    call, sale = recorded(file)[case], bench.sell(refunded={"amount": "10"})
    asked = call["variables"]["input"]
    if case != "unknownOrder":
        asked["orderId"] = shown_order(bench, sale)["id"]
    if case == "overRefundAmountNoAllow":
        asked["transactions"][0]["parentId"] = shown_order(bench, sale)["transactions"]()[0]["id"]
    refused = simulated(bench, "Refund", input=asked, key="key")
    assert (errors_in(refused), sale.made) == (errors_in(body_of(call)["data"]), [])


@pytest.mark.parametrize(("file", "case"), REFUND_REFUSALS)
async def test_a_live_stores_refusal_of_a_refund_is_certain(bench, recorded, file, case):
    on_operation(bench.shop, "Refund", answer(200, body_of(recorded(file)[case])))
    with pytest.raises(Declined):
        await bench.refund(bench.sell(), usd("1"))


async def test_a_reason_is_one_of_a_live_stores_definitions(bench, recorded):
    bench.sell(fulfilment="delivered")
    call = recorded("returnReasonDefinitions")
    on_operation(bench.shop, "ReturnReasons", answer(200, body_of(call)))
    await change(bench, "open_return", {"1": 1}, reason="wrong_item")
    (line,) = sent(bench.shop, "OpenReturn")[0]["input"]["returnLineItems"]
    assert line["returnReasonDefinitionId"] == "gid://shopify/ReturnReasonDefinition/4"
    cost = body_of(call)["extensions"]["cost"]["requestedQueryCost"]
    assert GraphOperation(call["query"], {}).cost == cost


async def test_processing_leaves_a_return_open_so_we_close_it(bench, recorded):
    processed = body_of(recorded("return-label-dispose-process")["returnProcess"])
    live = processed["data"]["returnProcess"]["return"]["status"]
    sale = bench.sell("60", lines=[SHIRTS | {"returned": 1}], fulfilment="delivered")
    before_closing = []

    async def as_recorded(_, proceed):
        await proceed()
        before_closing.extend(one.status for one in bench.shop.store.view_of(sale).returns)
        return await answer(200, processed)(_, proceed)

    on_operation(bench.shop, "ProcessReturn", as_recorded)
    await bench.refund(sale, usd("20"), lines=units({"1": 1}), breakdown=Breakdown(rule="returned"))
    assert before_closing == [live]
    assert [one.status for one in (await bench.order()).returns] == ["closed"]


async def test_a_parcel_with_a_tracking_number_and_no_event_has_been_sent(bench, recorded):
    live = body_of(recorded("fulfillment-with-tracking"))["data"]["fulfillmentCreate"][
        "fulfillment"
    ]
    sale = bench.sell(fulfilment="shipped")
    (parcel,) = shown_order(bench, sale)["fulfillments"]()
    parcel |= {name: live[name] for name in ("status", "displayStatus", "trackingInfo")}
    bench.shop.store.overrides["#1001"] = {"fulfillments": [parcel]}
    details = await bench.backend.order("#1001")
    assert details.order.fulfilment == "sent"
    assert [parcel.url for parcel in details.parcels] == [live["trackingInfo"][0]["url"]]


async def test_an_edit_leaves_the_total_and_the_tax_as_a_live_store_does(bench, recorded):
    live = body_of(recorded("orderEdit-totals")["commit"])["data"]["orderEditCommit"]["order"]
    (item,) = live["lineItems"]["nodes"]
    total, left = (
        live[f]["shopMoney"]["amount"] for f in ("totalPriceSet", "currentTotalPriceSet")
    )
    tax = item["taxLines"][0]["priceSet"]["shopMoney"]["amount"]
    bench.sell(total, lines=[{"name": "Mug", "price": total, "tax": tax, "quantity": 2}])
    await change(bench, "cancel_items", {"1": 1}, refund=usd(total).less(usd(left)))
    order = await bench.order()
    (line,) = order.lines
    assert (order.total, line.tax, line.quantity) == (usd(total), usd(tax), item["quantity"])
    assert line.quantity - line.refunded == item["currentQuantity"]
