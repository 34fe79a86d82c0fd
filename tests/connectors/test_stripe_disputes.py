"""How a Stripe dispute finds its order, and what goes with its response."""

from dataclasses import replace

import pytest

from refundry.contracts.personal_data import Parcel
from refundry.executor.domain.sale import sale_of
from refundry.ports.disputes import Sale
from refundry.ports.errors import Inconclusive
from refundry.sandbox.simulators.base import answer
from refundry.sandbox.simulators.stripe import objects
from tests.builders import NOW
from tests.connectors.test_disputes import disputed


@pytest.fixture
async def bench(bench_on):
    return await bench_on("stripe")


@pytest.mark.parametrize("labelled", ["charge", "intent", "session"])
async def test_the_order_is_found_wherever_the_shop_put_its_number(bench, labelled):
    bench.stripe.labelled = labelled
    assert (await bench.backend.disputes.read(disputed(bench).id)).record.order == "#1001"


async def test_a_key_that_may_not_read_intents_still_finds_the_session(bench):
    bench.stripe.labelled, chargeback = "session", disputed(bench)
    for status, found in ((403, ("#1001", ())), (500, (None, ("charge",)))):
        bench.stripe.inject("GET /v1/payment_intents/.*", answer(status, {"error": {}}))
        record = (await bench.backend.disputes.read(chargeback.id)).record
        assert (record.order, record.unread) == found


async def test_what_was_approved_goes_with_stripes_own_fields_and_not_its_smart_packet(bench):
    chargeback, disputes = disputed(bench), bench.backend.disputes
    chargeback.method, chargeback.staged = "smart_disputes", {"service_date": "Typed, unseen"}
    found = await disputes.read(chargeback.id)
    assert found.record.programmes == ("smart_disputes",)
    parcels = (Parcel(carrier="UPS", number="1Z1"), Parcel(carrier="UPS", number="1Z2"))
    await disputes.stage(replace(found, sale=Sale(("Cap", "Mug"), parcels, "1 Road")), "Ours", [])
    await disputes.submit(found, "key")
    assert chargeback.submitted == [
        {
            "customer_email_address": "ana@example.com",
            "customer_purchase_ip": "192.0.2.7",
            "product_description": "Cap; Mug",
            "shipping_address": "1 Road",
            "shipping_carrier": "UPS",
            "shipping_tracking_number": "1Z1, 1Z2",
            "uncategorized_text": "Ours",
        }
    ]


async def test_a_card_networks_programmes_are_read(bench):
    chargeback = disputed(bench)
    shown = objects.dispute(*bench.order_store.chargebacks[chargeback.id])
    shown["intended_submission_method"] = None
    shown["evidence_details"]["enhanced_eligibility"] = {
        "visa_compelling_evidence_3": {"status": "requires_action", "required_actions": []},
        "visa_compliance": {"status": "requires_fee_acknowledgement"},
        "mastercard_compliance": None,
    }
    bench.stripe.inject("GET /v1/disputes/.*", answer(200, shown))
    record = (await bench.backend.disputes.read(chargeback.id)).record
    assert record.programmes == ("compelling_evidence", "compliance_fee")


async def test_the_bank_is_told_of_shipping_only_as_far_as_the_records_show_it(bench):
    chargeback = disputed(bench, fulfilment="shipped", lines=[{"name": "Cap", "price": "45.00"}])
    found = replace(await bench.backend.disputes.read(chargeback.id), shipped_to="1 Road")
    parcels = (Parcel(number="1Z1"),)
    details = replace(await bench.backend.order("#1001"), parcels=parcels)

    def sale(**changes):
        order = details.order.model_validate(dict(details.order) | changes)
        return sale_of(found, replace(details, order=order))

    assert sale() == Sale(("Cap",), parcels, "1 Road")
    assert sale(fulfilment="pending") == Sale(("Cap",))
    assert sale(deeds=[{"id": "d", "action": "change_address", "at": NOW}]).shipped_to == ""
    assert sale(payments=()) == Sale()


@pytest.mark.parametrize(
    "transfer",
    [
        {"transfer_data": {"destination": "acct_2"}},
        {"transfer_group": "g"},
        {"source_transfer": "t"},
    ],
)
async def test_a_charge_whose_money_connect_has_moved_goes_to_a_person(bench, transfer):
    sale = bench.sell()
    charge = objects.charge(sale, sale.record.payments[0], live=False, labelled=True)
    bench.stripe.inject("GET /v1/charges/.*", answer(200, charge | transfer))
    with pytest.raises(Inconclusive, match="transferred"):
        await bench.order()
