import json
import time

import pytest

from refundry.connectors.stripe.events import StripeEvent, is_signed
from refundry.connectors.stripe.records import StripeDispute, StripeRefund
from refundry.contracts.money import Money
from refundry.ports.errors import Inconclusive, Unavailable
from refundry.sandbox.simulators.base import answer
from tests.builders import usd

KEY = "po_" + "a" * 24 + ".1"


@pytest.fixture
async def bench(bench_on):
    return await bench_on("stripe")


def shop_says(bench, sale, **changes):
    bench.shop.inject("GET /orders/.*", answer(200, sale.record.model_dump(mode="json") | changes))


@pytest.mark.parametrize(("currency", "sent"), [("JPY", "500"), ("ISK", "50000"), ("MGA", "500")])
async def test_stripe_gets_its_own_units(bench, currency, sent):
    sale, amount = bench.sell("60000", currency=currency), Money.of("500", currency)
    assert (await bench.order()).paid == Money.of("60000", currency)
    assert (await bench.refund(sale, amount, KEY)).amount == amount
    (call,) = bench.stripe.calls_to("POST /v1/refunds")
    assert (call.body["amount"], call.body["metadata[refundry_key]"]) == (sent, KEY)


async def test_a_currency_whose_units_are_in_doubt_goes_to_a_person(bench):
    bench.sell("5000", currency="UGX")
    with pytest.raises(Inconclusive):
        await bench.order()


async def test_paid_in_euros_and_booked_in_dollars_is_an_order_in_euros(bench):
    sale = bench.sell("60.00", currency="EUR")
    booked = sale.record.payments[0].model_dump(mode="json") | {"amount": 6600}
    shop_says(bench, sale, currency="USD", total=6600, payments=[booked])
    order = await bench.order()
    assert order.total == order.left == Money.of("60.00", "EUR")


async def test_stripe_and_not_the_shop_says_what_was_paid_refunded_and_disputed(bench):
    sale = bench.sell(payments=[{"amount": "45", "status": "failed"}, "20"], dispute="open")
    claimed = [p.model_dump(mode="json") | {"status": "settled"} for p in sale.record.payments]
    shop_says(bench, sale, payments=claimed, dispute="none")
    order = await bench.order()
    assert (order.paid, order.dispute) == (usd("20"), "open")


async def test_a_payment_intent_and_its_charge_are_one_payment(bench):
    sale = bench.sell()
    charge = sale.record.payments[0].model_dump(mode="json")
    shop_says(bench, sale, payments=[charge, charge | {"id": f"pi_{charge['id']}"}])
    assert [payment.id for payment in (await bench.order()).payments] == [charge["id"]]


@pytest.mark.parametrize("failed_once", [False, True])
async def test_a_payment_that_still_awaits_its_charge_stays_pending(bench, failed_once):
    sale = bench.sell(payments=[{"amount": "45", "status": "failed"}])
    charge = sale.record.payments[0].model_dump(mode="json")
    intent = charge | {"id": f"pi_{charge['id']}", "status": "pending"}
    shop_says(bench, sale, payments=[intent])
    if not failed_once:
        nothing = {"object": "list", "data": [], "has_more": False}
        bench.stripe.inject("GET /v1/charges", answer(200, nothing))
    pending = [p.id for p in (await bench.order()).payments if p.status == "pending"]
    assert pending == [intent["id"]]


async def test_a_payment_that_stripe_does_not_know_is_not_called_unpaid(bench):
    sale = bench.sell()
    shop_says(bench, sale, payments=[sale.record.payments[0].model_dump(mode="json") | {"id": "x"}])
    with pytest.raises(Inconclusive):
        await bench.order()


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (429, {"type": "invalid_request_error", "code": "lock_timeout"}),
        (400, {"type": "invalid_request_error", "code": "rate_limit"}),
        (409, {"type": "invalid_request_error", "code": "idempotency_key_in_use"}),
        (400, {"type": "idempotency_error"}),
        (404, {"type": "invalid_request_error"}),
        (500, {"type": "api_error"}),
    ],
)
async def test_an_error_that_proves_nothing_is_no_decline_and_is_not_retried(bench, status, error):
    bench.stripe.inject(
        "POST .*", answer(status, {"error": error}, {"stripe-should-retry": "true"})
    )
    with pytest.raises(Unavailable):
        await bench.refund(bench.sell(), usd("1"))
    assert len(bench.stripe.calls_to("POST .*")) == 1


async def test_a_live_key_or_a_live_charge_marks_the_order_live(bench):
    bench.sell()
    assert not (await bench.backend.order("#1001")).live
    bench.stripe.write_key = "rk_live_1"
    assert (await (await bench.connect()).order("#1001")).live
    bench.stripe.write_key, bench.stripe.live = "rk_test_1", True
    assert (await (await bench.connect()).order("#1001")).live


def test_a_status_that_is_not_known_is_neither_paid_nor_settled():
    refund = StripeRefund(id="re_1", amount=1, currency="usd", status="requires_action", created=0)
    assert refund.as_refund().status == "pending"
    assert StripeDispute(id="du_1", status="invented_later").standing == "open"


async def test_an_event_counts_only_if_freshly_signed_with_our_secret(bench):
    events, body = bench.stripe.events, "{}ñ".encode()
    fresh = events.signed(body)["stripe-signature"]
    old = events.signed(body, at=time.time() - 400)["stripe-signature"]
    assert is_signed(body, fresh, events.secret)
    for wrong in [
        (body, old),
        (body + b" ", fresh),
        (body, ""),
        (b"\xff", fresh),
        (body, "t=1,v1=é"),
    ]:
        assert not is_signed(*wrong, events.secret)


def test_only_news_of_our_own_refunds_is_passed_on():
    def news(**subject):
        event = {"id": "evt_1", "data": {"object": {"id": "re_1", "object": "refund"} | subject}}
        return StripeEvent.model_validate_json(json.dumps(event)).as_news()

    assert news(metadata={"refundry_key": KEY}).refund_key == KEY
    assert news(metadata={"refundry_key": "ana@example.com"}) is None
    assert news(object="customer") is None


async def test_credit_tax_and_returns_are_converted_with_the_order(bench):
    lines = [{"name": "Cap", "price": "66.00", "tax": "11.00"}]
    sale = bench.sell("60.00", currency="EUR", lines=lines, credited={"amount": "22.00"})
    booked = sale.record.payments[0].model_dump(mode="json") | {"amount": 6600}
    one = {"id": "r", "status": "open", "lines": [], "refund_at_most": 3300}
    shop_says(bench, sale, currency="USD", total=6600, payments=[booked], returns=[one])
    order = await bench.order()
    amounts = order.lines[0].tax, order.deeds[0].amount, order.returns[0].refund_at_most
    assert amounts == tuple(Money.of(amount, "EUR") for amount in ("10", "20", "30"))


async def test_a_gift_card_is_no_payment_that_stripe_could_refund(bench):
    bench.sell(payments=[{"amount": "30", "method": "gift_card"}, "15"])
    assert [(p.amount, p.method) for p in (await bench.order()).payments] == [(usd("15"), "card")]
    bench.sell(payments=[{"amount": "45", "method": "gift_card"}])
    with pytest.raises(Inconclusive, match="gift card or store credit alone"):
        await bench.order()
