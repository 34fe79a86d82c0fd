"""A back end lists what has changed, so that a poll need not read every order and dispute."""

from datetime import UTC, datetime, timedelta

import pytest

from refundry.ports.backend import ChangedOrders
from refundry.ports.errors import Inconclusive, Unavailable
from refundry.sandbox.simulators.base import answer
from tests.builders import usd

MUGS = {"name": "Mug", "price": "30.00", "quantity": 2}
OLD = {"fulfilment": "delivered", "paid": "-6d", "fulfilled": "-2d"}
every_backend = pytest.mark.parametrize("kind", ["http", "stripe", "shopify"])
with_disputes = pytest.mark.parametrize("kind", ["stripe", "shopify"])


def hours_ago(hours):
    return datetime.now(UTC) - timedelta(hours=hours)


@every_backend
async def test_an_order_is_listed_once_some_of_its_goods_are_back(bench_on, kind):
    bench = await bench_on(kind)
    for number in ("ord-1", "ord-2"):
        bench.sell("30.00", id=number, lines=[MUGS], **OLD)
    assert await bench.backend.changed_orders(hours_ago(1)) == ChangedOrders()
    bench.sell("30.00", id="ord-2", lines=[MUGS | {"returned": 1}], **OLD)
    assert (await bench.backend.changed_orders(hours_ago(1))).numbers == {"ORD-2"}


@every_backend
async def test_a_refund_lists_its_order_or_its_payment(bench_on, kind):
    bench = await bench_on(kind)
    sale = bench.sell(**OLD)
    await bench.refund(sale, usd("5"))
    changed = await bench.backend.changed_orders(hours_ago(1))
    expected = ((), [sale.record.payments[0].id]) if kind == "stripe" else (["#1001"], ())
    assert changed == ChangedOrders(*map(frozenset, expected))


@pytest.mark.parametrize("kind", ["http", "shopify"])
async def test_every_page_of_changes_is_read(bench_on, kind):
    bench = await bench_on(kind)
    for number in range(260):
        bench.sell(id=f"#{number}").changed_at = datetime.now(UTC)
    assert len((await bench.backend.changed_orders(hours_ago(1))).numbers) == 260


async def test_a_shop_without_the_route_is_not_taken_to_have_no_changes(bench_on):
    bench = await bench_on("http")
    bench.shop.inject("GET /order-changes", answer(404))
    with pytest.raises(Unavailable):
        await bench.backend.changed_orders(hours_ago(1))


async def test_an_inspected_return_is_listed_even_if_shopify_leaves_the_orders_time(bench_on):
    bench = await bench_on("shopify")
    bench.sell("30.00", lines=[MUGS | {"returned": 2}], **OLD)
    assert (await bench.backend.changed_orders(hours_ago(1))).numbers == {"#1001"}


async def test_shopify_lists_no_changes_while_it_hides_old_orders(bench_on):
    bench = await bench_on("shopify")
    bench.shop.store.scopes.remove("read_all_orders")
    with pytest.raises(Inconclusive):
        await bench.backend.changed_orders(hours_ago(1))


async def test_stripe_lists_no_changes_from_before_its_oldest_event(bench_on):
    bench = await bench_on("stripe")
    with pytest.raises(Inconclusive):
        await bench.backend.changed_orders(hours_ago(31 * 24))


@with_disputes
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("status", "under_review"),
        ("status", "warning_needs_response"),
        ("amount", 100),
        ("reason", "duplicate"),
        ("due_at", hours_ago(-99)),
        ("submitted", [{}]),
    ],
)
async def test_a_disputes_summary_matches_its_record_until_it_changes(bench_on, kind, name, value):
    bench = await bench_on(kind)
    provider = bench.backend.disputes
    chargeback = bench.order_store.dispute(
        bench.sell(), "fraudulent", hours_ago(-9), "needs_response"
    )
    record = (await provider.read(chargeback.id)).record
    (before,) = await provider.since(hours_ago(1))
    setattr(chargeback, name, value)
    chargeback.submitted_at = hours_ago(0) if chargeback.submitted else None
    (after,) = await provider.since(hours_ago(1))
    assert (before.matches(record), after.matches(record)) == (True, False)
    assert after.matches((await provider.read(chargeback.id)).record)


async def test_a_dispute_whose_amount_cannot_be_read_is_listed_with_the_rest(bench_on):
    bench = await bench_on("stripe")
    sales = [bench.sell(id=number) for number in ("#1", "#2")]
    sales[0].record = sales[0].record.model_copy(update={"currency": "UGX"})
    for sale in sales:
        bench.order_store.dispute(sale, "fraudulent", hours_ago(-9), "needs_response")
    listed = await bench.backend.disputes.since(hours_ago(1))
    assert [summary.amount for summary in listed] == [None, usd("45")]
