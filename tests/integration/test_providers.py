"""The awkward things that Stripe and Shopify do, through all five services."""

import json

import httpx
import pytest

from refundry.contracts import topics
from refundry.contracts.orders import RefundStatus
from refundry.contracts.payouts import PayoutChanged
from refundry.sandbox.simulators.base import Hold
from refundry.sandbox.stores import ShopPlan
from tests.integration.shop_driver import ROOMY, ShopDriver, entries, paid, reached

BACKENDS = ("http", "stripe", "shopify")
QUICK = {"reconciling": {"in_flight_for": "0.001s"}}


@pytest.fixture(scope="module")
async def system(deploy):
    plans = {name: ShopPlan("academy", ROOMY, QUICK, name) for name in BACKENDS}
    plans["allowed"] = ShopPlan("academy", ROOMY, {"backend": {"live": True}}, "stripe")
    plans["brief"] = ShopPlan("academy", ROOMY, {"backend": {"key_lifetime": "4s"}}, "stripe")
    async with deploy(plans) as started:
        yield started


@pytest.fixture
def shop(mended):
    counter = ShopDriver(mended, "stripe")
    yield counter
    counter.stripe.events.withheld, counter.stripe.lists_lag = None, False


async def test_an_event_before_our_call_returns_and_twice_after_makes_one_posting(system, shop):
    hold, events = Hold(after_effect=True), shop.stripe.events
    shop.stripe.inject("POST /v1/refunds", hold)
    events.withheld, sale = [], shop.sell()
    ticket = shop.ask(sale)
    await reached(hold)
    (event,) = events.withheld
    events.post(event)
    await shop.reaches(ticket, "completed")
    hold.release.set()
    events.post(event)
    events.post(event.replace(b"evt_", b"evt_again"))
    await shop.paid_and_told_once(sale, ticket)
    assert await entries(system, sale) == ["reserve", "post"]


async def test_a_late_failure_is_reversed_once_and_a_stale_success_undoes_nothing(system, shop):
    events = shop.stripe.events
    events.withheld, sale = [], shop.sell()
    ticket = shop.ask(sale)
    await shop.reaches(ticket, "completed")
    sale.set_status(sale.made[0], RefundStatus.FAILED)
    for event in reversed(events.withheld):
        events.post(event)
        await system.idle()
    assert (await shop.standing(ticket))[:2] == ("in_review", "payout_failed")
    assert await entries(system, sale) == ["reserve", "post", "reverse"]


async def test_a_refund_whose_id_only_an_event_carries_is_stored_and_reconciles(system, shop):
    hold, sale = Hold(after_effect=True), shop.sell()
    shop.stripe.inject("POST /v1/refunds", hold)
    shop.stripe.lists_lag = True
    await shop.reaches(shop.ask(sale), "completed")
    outcomes = await (await system.topic(topics.OUTCOMES)).read(PayoutChanged)
    assert [o for o in outcomes if o.order == sale.record.id][-1].shares[
        0
    ].provider_id == sale.made[0].id
    shop.stripe.lists_lag = False
    hold.release.set()
    assert (await shop.run("reconcile")).exit_code == 0


async def test_a_replayed_500_gets_no_new_key_and_the_owner_records_the_result(mended):
    shop = ShopDriver(mended, "brief")
    shop.stripe.crashes, sale = 1, shop.sell()
    ticket = shop.ask(sale)
    assert (await shop.standing(ticket))[:2] == ("in_review", "payout_unknown")
    keys = {
        call.body["metadata[refundry_key]"] for call in shop.stripe.calls_to("POST /v1/refunds")
    }
    assert (len(keys), sale.made) == (1, [])
    assert f"`{min(keys)}`" in shop.helpdesk.notes(ticket)[-1]

    recorded = await shop.run(
        "ops", "correct", min(keys), "--paid", "0", "--reason", "provider_confirmed"
    )
    assert "(void, after" in recorded.stdout
    assert (await shop.standing(ticket))[:2] == ("in_review", "payout_failed")
    shop.helpdesk.click(ticket, shop.helpdesk.approver, "approve")
    assert (await shop.standing(ticket), paid(sale)) == (("completed",), ["45.00"])


@pytest.mark.parametrize("backend", BACKENDS)
async def test_a_split_that_partly_fails_ends_in_a_true_ledger_and_a_true_message(mended, backend):
    shop = ShopDriver(mended, backend)
    sale = shop.sell("50.00", payments=["30.00", "20.00"])
    sale.refund_faults += [None, "decline"]
    ticket = shop.ask(sale)
    assert (await shop.standing(ticket))[:2] == ("in_review", "payout_failed")
    assert paid(sale) == ["20.00"]
    assert await entries(mended, sale) == ["reserve", "reserve", "post", "void"]
    (reply,) = shop.helpdesk.replies(ticket)
    assert reply.index("$30.00") < reply.index("did go through") < reply.index("$20.00")
    assert json.loads((await shop.run("reconcile", "--json")).stdout)["open_breaks"] == 0


async def test_real_money_moves_only_where_the_settings_say_so(mended):
    shops = [ShopDriver(mended, name) for name in ("stripe", "shopify", "allowed")]
    accounts = [shop.stripe or shop.shop.store for shop in shops]
    for account in accounts:
        account.live = True
    sales = [shop.sell() for shop in shops]
    tickets = [shop.ask(sale) for shop, sale in zip(shops, sales, strict=True)]
    standings = [await shop.standing(t) for shop, t in zip(shops, tickets, strict=True)]
    for account in accounts:
        account.live = False
    assert standings == [("in_review", "live_not_allowed")] * 2 + [("completed",)]
    assert list(map(paid, sales)) == [[], [], ["45.00"]]


async def test_an_order_too_old_to_see_goes_to_a_person(mended):
    shop = ShopDriver(mended, "shopify")
    shop.shop.store.scopes.remove("read_all_orders")
    standing = await shop.standing(shop.ask(shop.sell(paid="-61d")))
    shop.shop.store.scopes.append("read_all_orders")
    assert standing == ("in_review", "order_not_found", "order_out_of_reach")


async def test_intake_refuses_an_event_that_is_unsigned_or_malformed(shop):
    events = shop.stripe.events
    async with httpx.AsyncClient(trust_env=False) as client:
        unsigned = await client.post(events.targets[0], content=b"{}")
        malformed = await client.post(
            events.targets[0], content=b"{}", headers=events.signed(b"{}")
        )
    assert (unsigned.status_code, malformed.status_code) == (401, 422)
    assert "id: missing" in malformed.text
