"""A poll lists what has changed and reads only that, however many cases are open."""

from datetime import UTC, datetime, timedelta

import pytest

from refundry.sandbox.processes import eventually
from refundry.sandbox.scenarios.player import dispute_tickets, latest_transitions
from refundry.sandbox.simulators.base import answer
from refundry.sandbox.stores import ShopPlan
from tests.integration.shop_driver import ROOMY, ShopDriver, query

DELIVERED = {"fulfilment": "delivered", "paid": "-6d", "fulfilled": "-2d"}
SHIPPED = DELIVERED | {"fulfilment": "shipped"}
MUG, TEAPOT = {"name": "Mug", "price": "15.00"}, {"name": "Teapot", "price": "30.00"}
ORDER_LISTS = {
    "stripe": ["GET /order-changes", "GET /v1/events"],
    "shopify": ["Scopes", "ListOrderNames", "ListOrderNames"],
}
DISPUTE_LIST = {"stripe": "GET /v1/disputes", "shopify": "ListDisputes"}


@pytest.fixture(scope="module")
async def system(deploy):
    def plan(kind, **backend):
        settings = {"order_pattern": r"ORD-\d+", "backend": {"poll_disputes": "1h", **backend}}
        return ShopPlan("retail", ROOMY, settings, kind)

    plans = {
        "stripe": plan("stripe", lists_changes=True),
        "shopify": plan("shopify"),
        "unlisted": plan("stripe"),
    }
    async with deploy(plans) as started:
        for name in ("stripe", "unlisted"):
            started.stores[name].stripe.events.withheld = []
        yield started


async def poll(shop, kind):
    """Runs one poll and all that it leads to, and returns the calls that were made meanwhile."""
    system, queue = shop.system, f"{kind}-poll:{shop.name}"
    await system.idle()
    simulators = system.stores[shop.name].simulators
    for simulator in simulators:
        simulator.calls.clear()
    await query(system, "decision", "UPDATE work SET due_at = now() WHERE queue = $1", queue)
    next_one = "SELECT FROM work WHERE queue = $1 AND attempts = 0 AND due_at > now()"
    await eventually("the poll", lambda: query(system, "decision", next_one, queue))
    await system.idle()
    return sorted(
        (call.body or {}).get("operationName") or f"{call.method} {call.path}"
        for simulator in simulators
        for call in simulator.calls
    )


async def open_disputes(shop, count, status="needs_response"):
    """Returns each new dispute with its sale and its ticket, long after it was last changed."""
    due_at, sales = (
        datetime.now(UTC) + timedelta(days=9),
        [shop.sell(**SHIPPED) for _ in range(count)],
    )
    opened = [
        shop.order_store.dispute(sale, "product_not_received", due_at, status) for sale in sales
    ]
    if shop.stripe:
        shop.stripe.events.log.clear()
    await poll(shop, "dispute")
    tickets = dispute_tickets(shop.system)
    return [
        (one, sale, tickets[f"{shop.name}:dispute:{one.id}"])
        for one, sale in zip(opened, sales, strict=True)
    ]


async def reasons(shop, *disputes):
    latest = await latest_transitions(shop.system)
    return [latest[ticket.id].reasons[0] for _, _, ticket in disputes]


@pytest.mark.parametrize("name", ORDER_LISTS)
async def test_open_disputes_cost_only_the_lists_until_they_or_their_orders_change(mended, name):
    shop = ShopDriver(mended, name)
    won, delivered, quiet = await open_disputes(shop, 3)
    assert await poll(shop, "dispute") == sorted([DISPUTE_LIST[name], *ORDER_LISTS[name]])
    shop.order_store.set_dispute_status(won[0], "won")
    shop.change(delivered[1], **DELIVERED)
    await poll(shop, "dispute")
    assert await reasons(shop, won, delivered, quiet) == [
        "dispute_won",
        "facts_changed",
        "dispute_opened",
    ]
    calls = (call for one in mended.stores[name].simulators for call in one.calls)
    assert not any(quiet[1].record.id in f"{call.path} {call.body}" for call in calls)


async def test_when_a_list_fails_the_disputes_that_it_would_have_covered_are_read(mended):
    shop = ShopDriver(mended, "stripe")
    (dispute,) = await open_disputes(shop, 1)
    shop.change(dispute[1], **DELIVERED)
    shop.shop.inject("GET /order-changes", answer(404))
    await poll(shop, "dispute")
    assert await reasons(shop, dispute) == ["facts_changed"]
    shop.order_store.set_dispute_status(dispute[0], "lost")
    shop.stripe.inject(
        "GET /v1/disputes", answer(403, {"error": {"type": "invalid_request_error"}})
    )
    await poll(shop, "dispute")
    assert await reasons(shop, dispute) == ["dispute_lost"]


async def test_without_a_list_of_orders_only_disputes_in_review_are_read(mended):
    shop = ShopDriver(mended, "unlisted")
    await open_disputes(shop, 2, "under_review")
    assert await poll(shop, "dispute") == ["GET /v1/disputes"]
    (dispute,) = await open_disputes(shop, 1)
    shop.change(dispute[1], **DELIVERED)
    assert "GET /order-changes" not in await poll(shop, "dispute")
    assert await reasons(shop, dispute) == ["facts_changed"]
