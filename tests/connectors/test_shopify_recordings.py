"""What live Shopify stores answered, through the connector and beside the simulator."""

import json

import pytest

from refundry.connectors.shopify.documents import documents
from refundry.contracts.money import Money
from refundry.contracts.payouts import Breakdown
from refundry.contracts.personal_data import Address
from refundry.ports.errors import Declined, Forbidden, NotSent
from refundry.rules.verdict import decide
from refundry.sandbox.simulators.base import answer
from refundry.sandbox.simulators.shopify.graph import GraphOperation
from tests.builders import NOW, a_policy, facts_of, usd
from tests.connectors.shopify import SHIRTS, change, on_operation, sent, shown_order, units

RETURN_REFUSALS = ["missingReasonCreate", "otherBlankNoteCreate"]
REFUND_REFUSALS = [
    ("refundCreate-quantity-errors", "unknownOrder"),
    ("refundCreate-quantity-errors", "overRefundQuantityLineItem"),
    ("refundCreate-quantity-errors", "overRefundAmountNoAllow"),
    ("refundCreate-quantity-errors", "overRefundAllowed"),
    ("refundCreate-idempotent-and-errors", "missingParent"),
    ("refundCreate-idempotent-and-errors", "invalidKind"),
]


@pytest.fixture
async def bench(bench_on):
    return await bench_on("shopify")


def replays(*names):
    """Declares the recordings that a test reads. It fails unless it reads one, and only these."""

    def declare(test):
        test.recordings = set(names)
        return test

    return declare


@pytest.fixture
def recorded(outside, request):
    read = set()

    def load(name):
        read.add(name)
        return json.loads(outside(f"recorded/payments/shopify-{name}.json").read_text())

    outside("recorded/payments")
    yield load
    assert set() < read <= request.function.recordings


def test_every_recording_is_replayed(outside):
    files = outside("recorded/payments").glob("shopify-*")
    declared = (getattr(test, "recordings", ()) for test in globals().values())
    assert {file.stem.removeprefix("shopify-") for file in files} == set().union(*declared)


def in_both_currencies(live):
    """Adds what a recorded query did not ask for: each amount as the customer paid it."""
    if isinstance(live, list):
        return [in_both_currencies(item) for item in live]
    if not isinstance(live, dict):
        return live
    presented = {"presentmentMoney": live["shopMoney"]} if "shopMoney" in live else {}
    return presented | {name: in_both_currencies(value) for name, value in live.items()}


def body_of(call):
    return call["response"].get("payload", call["response"])


def errors_in(data):
    (payload,) = data.values()
    return [error["message"] for error in payload["userErrors"]]


def simulated(bench, operation, **variables):
    graph = GraphOperation(documents()[operation], variables)
    return graph.answer(bench.shop.store.root(graph.idempotency_key))


@pytest.mark.parametrize("case", RETURN_REFUSALS)
@replays("returnCreate-no-reason")
async def test_the_simulator_refuses_the_returns_that_a_live_store_did(bench, recorded, case):
    call, sale = recorded("returnCreate-no-reason")[case], bench.sell(fulfilment="delivered")
    asked = call["variables"]["returnInput"] | {"orderId": shown_order(bench, sale)["id"]}
    refused = simulated(bench, "OpenReturn", input=asked)
    assert (errors_in(refused), sale.done) == (errors_in(body_of(call)["data"]), [])
    on_operation(bench.shop, "OpenReturn", answer(200, body_of(call)))
    with pytest.raises(Declined, match=errors_in(refused)[0]):
        await change(bench, "open_return", {"1": 1})


@pytest.mark.parametrize(("file", "case"), REFUND_REFUSALS)
@replays(*(file for file, _ in REFUND_REFUSALS))
async def test_the_simulator_refuses_the_refunds_that_a_live_store_did(bench, recorded, file, case):
    call, sale = recorded(file)[case], bench.sell(refunded={"amount": "10"})
    asked = call["variables"]["input"]
    if case != "unknownOrder":
        asked["orderId"] = shown_order(bench, sale)["id"]
    if case in ("overRefundAmountNoAllow", "overRefundAllowed"):
        asked["transactions"][0]["parentId"] = shown_order(bench, sale)["transactions"]()[0]["id"]
    refused = simulated(bench, "Refund", input=asked, key="key")
    assert (errors_in(refused), sale.made) == (errors_in(body_of(call)["data"]), [])


@pytest.mark.parametrize(("file", "case"), REFUND_REFUSALS)
@replays(*(file for file, _ in REFUND_REFUSALS))
async def test_a_live_stores_refusal_of_a_refund_is_certain(bench, recorded, file, case):
    body = body_of(recorded(file)[case])
    on_operation(bench.shop, "Refund", answer(200, body))
    with pytest.raises(Declined) as raised:
        await bench.refund(bench.sell(), usd("1"))
    assert errors_in(body["data"])[0] in raised.value.cause


@replays("returnReasonDefinitions")
async def test_a_reason_is_one_of_a_live_stores_definitions(bench, recorded):
    bench.sell(fulfilment="delivered")
    call = recorded("returnReasonDefinitions")
    on_operation(bench.shop, "ReturnReasons", answer(200, body_of(call)))
    await change(bench, "open_return", {"1": 1}, reason="wrong_item")
    (line,) = sent(bench.shop, "OpenReturn")[0]["input"]["returnLineItems"]
    assert line["returnReasonDefinitionId"] == "gid://shopify/ReturnReasonDefinition/4"
    cost = body_of(call)["extensions"]["cost"]["requestedQueryCost"]
    assert GraphOperation(call["query"], {}).cost == cost


@replays("return-label-dispose-process")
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


@replays("fulfillment-with-tracking")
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


@replays("orderEdit-totals")
async def test_an_edit_leaves_the_total_and_the_tax_as_a_live_store_does(bench, recorded):
    live = body_of(recorded("orderEdit-totals")["commit"])["data"]["orderEditCommit"]["order"]
    (item,) = live["lineItems"]["nodes"]
    total, left = (
        live[f]["shopMoney"]["amount"] for f in ("totalPriceSet", "currentTotalPriceSet")
    )
    tax = item["taxLines"][0]["priceSet"]["shopMoney"]["amount"]
    bench.sell(total, lines=[{"name": "Mug", "price": total, "tax": tax, "quantity": 2}])
    await change(bench, "cancel_items", {"1": 1}, refund=usd(total).less(usd(left)))
    verdict = decide(facts_of(await bench.order(), claim={"reason": "other"}), a_policy("retail"))
    assert (verdict.reasons, verdict.proposal.amount) == (("removed_not_refunded",), usd(left))
    order = await bench.order()
    (line,) = order.lines
    assert (order.total, line.tax, line.quantity) == (usd(total), usd(tax), item["quantity"])
    assert line.quantity - line.refunded == item["currentQuantity"]


@replays("orderEdit-remove-line")
async def test_a_line_that_a_live_store_removed_is_read_back_as_our_edit(bench, recorded):
    commit = body_of(recorded("orderEdit-remove-line")["commitRemove"])
    live = commit["data"]["orderEditCommit"]["order"]["lineItems"]["nodes"]
    bought = [{"name": x["title"], "price": "10", "quantity": x["quantity"]} for x in live]
    sale = bench.sell("30", lines=bought)
    lines = shown_order(bench, sale)["lineItems"](3)
    for line, after in zip(lines["nodes"], live, strict=True):
        line["currentQuantity"] = after["currentQuantity"]

    async def as_recorded(request, proceed):
        bench.shop.store.overrides["#1001"] = {"lineItems": lines}
        return await answer(200, commit)(request, proceed)

    on_operation(bench.shop, "CommitEdit", as_recorded)
    await change(bench, "cancel_items", {"3": 1})
    assert [line.refunded for line in (await bench.order()).lines] == [0, 0, 1]


@pytest.mark.parametrize(
    ("file", "case", "amount"),
    [
        ("refundCreate-ok", "mutation", "15"),
        ("refundCreate-idempotent-and-errors", "happyPath", "1"),
        ("refundCreate-idempotent-and-errors", "mismatchedGateway", "1"),
    ],
)
@replays("refundCreate-ok", "refundCreate-idempotent-and-errors")
async def test_a_live_stores_refund_is_read_from_its_transaction(
    bench, recorded, file, case, amount
):
    body = in_both_currencies(body_of(recorded(file)[case]))
    (moved,) = body["data"]["refundCreate"]["refund"]["transactions"]["nodes"]
    moved["createdAt"] = NOW.isoformat()
    on_operation(bench.shop, "Refund", answer(200, body))
    made = await bench.refund(bench.sell(currency="CAD"), Money.of(amount, "CAD"))
    assert (made.status, made.amount) == ("succeeded", Money.of(amount, "CAD"))
    assert moved["id"].endswith(f"/{made.id}")


@replays("orderCancel")
async def test_a_live_stores_cancellation_is_accepted_and_read(bench, recorded):
    calls, sale = recorded("orderCancel"), bench.sell("20", currency="CAD")

    async def as_recorded(request, proceed):
        await proceed()
        return await answer(200, body_of(calls["mutation"]))(request, proceed)

    on_operation(bench.shop, "Cancel", as_recorded)
    assert (await change(bench, "cancel_order", {})).action == "cancel_order"
    live = in_both_currencies(body_of(calls["downstreamRead"])["data"]["order"])
    (paid,) = shown_order(bench, sale)["transactions"]()
    back = paid | {"id": f"{paid['id']}1", "parentTransaction": paid}
    fields = ("cancelledAt", "cancelReason", "cancellation", "displayFulfillmentStatus")
    bench.shop.store.overrides["#1001"] = {name: live[name] for name in fields} | {
        "transactions": [a | b for a, b in zip((paid, back), live["transactions"], strict=True)]
    }
    order = await bench.order()
    assert (order.fulfilment, order.cancellation_unclear) == ("seller_cancelled", True)
    assert (order.refunded, order.payments[0].offline, order.deeds) == (order.total, True, ())


@pytest.mark.parametrize("case", ["emptyInput", "invalidPhone", "badShippingAddress"])
@replays("orderUpdate-bad-address")
async def test_a_live_stores_refusal_of_an_address_names_the_field(bench, recorded, case):
    result = body_of(recorded("orderUpdate-bad-address")["mutation"])["data"][case]
    bench.sell()
    on_operation(bench.shop, "ChangeAddress", answer(200, {"data": {"orderUpdate": result}}))
    home = Address(line1="5 Elm Row", city="Portland", region="OR", postcode="97201", country="US")
    with pytest.raises(Declined) as raised:
        await change(bench, "change_address", {}, address=home)
    for error in result["userErrors"]:
        assert ".".join(error["field"] or ["input"]) in raised.value.cause
        assert error["message"] not in raised.value.cause


@pytest.mark.parametrize("operation", ["ReadOrder", "Refund"])
@replays("access-denied")
async def test_a_live_stores_denial_is_a_missing_permission(bench, recorded, operation):
    body = recorded("access-denied")
    on_operation(bench.shop, operation, answer(body["status"], body))
    with pytest.raises(NotSent) as raised:
        await bench.refund(bench.sell(), usd("1"))
    assert isinstance(raised.value.error, Forbidden)
    assert body["errors"][0]["message"] in raised.value.cause
