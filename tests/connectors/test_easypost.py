"""EasyPost's connector, before its simulator and before real recordings."""

import json
from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta

import pytest

from refundry.connectors.easypost.events import EasyPostEvent, is_signed
from refundry.connectors.easypost.labels import EasyPostLabels
from refundry.connectors.http import Http
from refundry.contracts.labels import LabelOrdered
from refundry.contracts.money import Money
from refundry.contracts.personal_data import Recipient
from refundry.executor.domain.label import Label, choose_rate
from refundry.ports.errors import Declined, Unavailable
from refundry.ports.labels import Rate
from refundry.runtime.config.label_settings import LabelSettings
from refundry.sandbox.simulators.base import answer
from refundry.sandbox.simulators.easypost import SimulatedEasyPost
from tests.builders import usd

ANA = Recipient(name="Ana Ruiz", line1="5 Elm Row", city="Salem", postcode="97301", country="US")
DEPOT = {
    "name": "Shop",
    "line1": "9 Depot Ln",
    "city": "Reno",
    "postcode": "89501",
    "country": "US",
}


@pytest.fixture
async def easypost():
    async with SimulatedEasyPost() as simulated:
        yield simulated


@pytest.fixture
async def labels(easypost):
    terms = LabelSettings(url=easypost.url, return_address=DEPOT, parcel={"weight_oz": "15.5"})
    async with AsyncExitStack() as resources:
        http = resources.push_async_exit(Http("EasyPost", timedelta(seconds=30)))
        yield EasyPostLabels(http, easypost.api_key, terms)


async def bought(labels):
    shipment = await labels.create("po_1", ANA)
    return await labels.buy(shipment, choose_rate(shipment.rates, usd("20"), None, None))


async def test_a_label_goes_from_the_customer_to_the_shop_and_is_found_by_reference(
    labels, easypost
):
    assert await labels.find("po_1") is None
    shipment = await bought(labels)
    (made,) = easypost.bought
    assert (made["from_address"]["name"], made["to_address"]["city"]) == ("Ana Ruiz", "Reno")
    assert (shipment.status, shipment.cost) == ("not_scanned", usd("6.07"))
    assert shipment.label.url == made["postage_label"]["label_url"]
    assert await labels.find("po_1") == shipment
    assert (await labels.void(shipment)).status == "voided"


@pytest.mark.parametrize(
    ("scans", "status"),
    [
        (["pre_transit"], "not_scanned"),
        (["in_transit", "out_for_delivery"], "in_transit"),
        (["in_transit", "unknown"], "in_transit"),
        (["in_transit", "delivered"], "delivered"),
        (["failure"], "undeliverable"),
        (["in_transit", "cancelled"], "undeliverable"),
        (["return_to_sender", "in_transit", "delivered"], "undeliverable"),
    ],
)
async def test_a_parcel_stands_as_all_its_scans_say(labels, easypost, scans, status):
    shipment = await bought(labels)
    for scan in scans:
        easypost.scan(easypost.bought[0], scan)
    assert (await labels.find(shipment.id)).status == status


@pytest.mark.parametrize(
    ("status", "code", "raised"),
    [
        (402, "PAYMENT_REQUIRED", Declined),
        (422, "SHIPMENT.POSTAGE.FAILURE", Declined),
        (422, "SHIPMENT.POSTAGE.EXISTS", Unavailable),
        (422, "SHIPMENT.POSTAGE.TIMED_OUT", Unavailable),
        (401, "APIKEY.INACTIVE", Unavailable),
        (429, "RATE_LIMITED", Unavailable),
        (500, "INTERNAL_SERVER_ERROR", Unavailable),
    ],
)
async def test_only_a_certain_refusal_is_taken_for_one(labels, easypost, status, code, raised):
    easypost.inject("POST .*/buy", answer(status, {"error": {"code": code}}))
    with pytest.raises(raised):
        await bought(labels)


async def test_a_404_that_is_not_easyposts_own_does_not_show_that_there_is_no_shipment(
    labels, easypost
):
    easypost.inject("GET .*", answer(404))
    with pytest.raises(Unavailable):
        await labels.find("po_1")


async def test_the_recorded_shipment_and_tracker_are_read(labels, easypost, outside):
    shipment, tracker = (
        json.loads(outside(f"recorded/payments/easypost-{name}.json").read_text())
        for name in ("shipment-bought", "tracker")
    )
    unbought = dict.fromkeys(("postage_label", "selected_rate", "tracker", "tracking_code"))
    easypost.inject("POST /v2/shipments", answer(201, shipment | unbought))
    easypost.inject("POST .*/buy", answer(200, shipment))
    easypost.inject("GET .*", answer(200, shipment | {"tracker": tracker}))
    label = await bought(labels)
    assert easypost.calls[-1].body == {"rate": {"id": shipment["selected_rate"]["id"]}}
    assert (label.status, label.cost, label.live) == ("not_scanned", usd("6.07"), False)
    assert label.label.number == shipment["tracking_code"]
    assert await labels.find(label.id) == label
    news = [EasyPostEvent(id="evt_1", result=t).as_news() for t in (shipment["tracker"], tracker)]
    assert [one and one.object_id for one in news] == [label.id, None]


async def test_only_the_shops_secret_signs_an_event(easypost):
    header, secret = easypost.signed(b"{}")["x-hmac-signature"], easypost.webhook_secret
    assert is_signed(b"{}", header, secret)
    assert not is_signed(b"{ }", header, secret)
    assert not is_signed(b"{}", header, "another")
    assert not is_signed(b"{}", "é", secret)


@pytest.mark.parametrize(
    ("ceiling", "carrier", "service", "chosen"),
    [
        ("6.00", None, None, "ground"),
        ("5.99", None, None, "too_dear"),
        ("20", "ups", None, "ups"),
        ("20", "USPS", "priority", "priority"),
        ("20", "FedEx", None, "no_rate"),
    ],
)
def test_the_cheapest_rate_that_the_settings_allow_is_chosen(ceiling, carrier, service, chosen):
    rates = [
        Rate("priority", "USPS", "Priority", usd("9")),
        Rate("ground", "USPS", "GroundAdvantage", usd("6")),
        Rate("ups", "UPS", "Ground", usd("11")),
        Rate("canadian", "FedEx", "Ground", Money.of("1", "CAD")),
    ]
    rate = choose_rate(rates, usd(ceiling), carrier, service)
    assert getattr(rate, "id", rate) == chosen


async def test_a_scan_is_never_taken_back_and_a_parcel_that_never_arrives_is_lost(labels, easypost):
    now, unscanned = datetime.now(UTC), await bought(labels)
    about = {"case_id": "shop:1", "payout_id": "po_1", "order": "1", "transition": 3}
    label = Label(LabelOrdered(**about, step="buy", issued_at=now))
    easypost.scan(easypost.bought[0], "in_transit")
    label = Label(label.command, outcome=label.as_shown(await labels.find("po_1"), now))
    later = [label.as_shown(unscanned, now + timedelta(days=days)).status for days in (60, 61)]
    assert later == ["in_transit", "undeliverable"]


@pytest.mark.parametrize("backend", ["http", "shopify"])
async def test_the_shop_says_whom_an_order_was_sent_to(bench_on, backend):
    bench = await bench_on(backend)
    bench.sell()
    customer = await bench.backend.commerce.recipient("#1001")
    assert (customer.name, customer.line1, customer.country) == ("A Customer", "1 Old Road", "US")


@pytest.mark.parametrize("address", [None, "1 Old Road, Salem", {"street": "1 Old Road"}])
async def test_an_address_that_is_missing_or_of_another_shape_only_means_no_label(
    bench_on, address
):
    bench = await bench_on("http")
    bench.sell()

    async def with_address(request, proceed):
        order = json.loads((await proceed()).body) | {"shipping_address": address}
        return await answer(200, order)(request, proceed)

    bench.shop.inject("GET /orders/[^/]+", with_address, times=2)
    assert (await bench.order()).id == "#1001"
    assert await bench.backend.commerce.recipient("#1001") is None
