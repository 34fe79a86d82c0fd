"""Deeds that take no key, the expiring table, and public retail tasks."""

import json
from collections import Counter as Tally
from decimal import Decimal

import pytest

from refundry.contracts import topics
from refundry.sandbox.scenarios.format import ScenarioFile
from refundry.sandbox.scenarios.loading import LoadedScenarioFile
from refundry.sandbox.scenarios.player import play
from refundry.sandbox.simulators.base import answer
from refundry.sandbox.stores import ShopPlan
from tests.integration.shop_driver import ShopDriver, paid, query

UNBOUNDED = {
    "limits": dict.fromkeys(("band_0", "band_1", "band_2", "per_customer", "per_day"), "1000000")
}
UNBOUNDED["limits"]["repeat_customer"] = "allow"
PATTERN = {"order_pattern": r"ORD-\d+|#W\d{7}-\d+"}


@pytest.fixture(scope="module")
async def system(deploy, tmp_path_factory):
    articles = tmp_path_factory.mktemp("articles")
    (articles / "help.md").write_text("# Gift wrapping\nIt is free.\n\n# Sizes\nThey run small.\n")
    talks = UNBOUNDED | {"intents": {"other": "conversation"}}
    plans = {
        "shopify": ShopPlan("retail", UNBOUNDED, PATTERN, "shopify"),
        "tau": ShopPlan("retail", talks, PATTERN | {"articles": str(articles)}),
    }
    async with deploy(plans) as started:
        yield started


@pytest.fixture
def shop(mended):
    return ShopDriver(mended, "shopify")


async def agreed_to_cancel(shop, sale):
    ticket = shop.ask(sale, request="cancel_order")
    await shop.reaches(ticket, "waiting")
    shop.helpdesk.reply(ticket, "Yes")
    return ticket


def sent(shop, operation):
    return sum(call.body.get("operationName") == operation for call in shop.shop.calls)


async def test_a_cancellation_that_shows_late_is_sent_once_and_then_refunded(shop):
    sale, before = shop.sell(), sent(shop, "Cancel")
    jobs = shop.shop.store.slow_jobs = []
    ticket = await agreed_to_cancel(shop, sale)
    await shop.reaches(ticket, "in_review")
    shop.shop.store.slow_jobs = None
    assert ((await shop.standing(ticket))[1], paid(sale)) == ("payout_unknown", [])
    jobs.pop()()
    await shop.reaches(ticket, "completed")
    assert (paid(sale), sent(shop, "Cancel") - before) == (["45.00"], 1)


async def test_an_unconfirmed_order_change_is_not_sent_again_and_the_owner_decides(shop):
    sale, before = shop.sell(fulfilment="lost"), sent(shop, "SendReplacement")

    async def swallow_the_completion(request, proceed):
        swallowed = (await request.json())["operationName"] == "SendReplacement"
        return await (answer(502)(request, proceed) if swallowed else proceed())

    shop.shop.inject("POST .*graphql.json", swallow_the_completion, times=1000)
    ticket = shop.ask(sale, request="reship")
    assert (await shop.standing(ticket))[:2] == ("in_review", "payout_unknown")
    assert sent(shop, "SendReplacement") - before == 1
    key = (await shop.moves(ticket))[0].payout_id + ".0"
    assert (
        await shop.run("ops", "correct", key, "--not-done", "--reason", "other")
    ).stdout == "Recorded.\n"
    assert (await shop.standing(ticket))[:2] == ("in_review", "payout_failed")


async def test_an_address_is_forgotten_once_it_is_set_and_a_card_number_is_never_taken_in(
    system, shop
):
    text = "Paid with 4242 4242 4242 4242. Send it to 9 Quince Way, Salem, OR 97301"
    ticket = shop.ask(shop.sell(), text, request="change_address")
    await shop.reaches(ticket, "waiting")
    held = "SELECT FROM particulars WHERE body::text LIKE '%Quince%'"
    assert len(await query(system, "decision", held)) == 1
    shop.helpdesk.reply(ticket, "Yes")
    assert (await shop.standing(ticket), await query(system, "decision", held)) == (
        ("completed",),
        [],
    )
    tickets = await system.topic(topics.TICKETS)
    await tickets.catch_up()
    assert b"Paid with XXXX XXXX XXXX XXXX." in b"".join(tickets.values)


async def test_a_question_is_answered_from_the_shops_articles_in_the_requesters_language(mended):
    shop = ShopDriver(mended, "tau")
    ticket = shop.helpdesk.submit("eva@example.com", "Gift wrapping?", form=None, locale="de")
    assert await shop.standing(ticket) == ("completed",)
    assert "\n\nIt is free.\n\nDas stammt aus" in shop.helpdesk.replies(ticket)[0]


def as_scenario(number, task, action):
    """One cancellation or return. Each gets its own copy of the order."""
    asked = action["arguments"]
    order = next(order for order in task["orders"] if order["order_id"] == asked["order_id"])
    name, history = f"{order['order_id']}-{number}", order["payment_history"]
    counts, prices = Tally(item["item_id"] for item in order["items"]), {}
    for item in order["items"]:
        prices[item["item_id"]] = (item["name"], Decimal(str(item["price"])))

    def lines(returned):
        return [
            {
                "name": title,
                "price": price * counts[id_],
                "quantity": counts[id_],
                "returned": returned.count(id_),
            }
            for id_, (title, price) in prices.items()
        ]

    total = sum(
        Decimal(str(p["amount"])) * (1 if p["transaction_type"] == "payment" else -1)
        for p in history
    )
    record = {"id": name, "email": task["email"], "total": total, "lines": lines([])}
    if action["name"] == "cancel_pending_order":
        steps = [
            {"ticket": {"order": name, "request": "cancel_order"}},
            {"redeliver": 0},
            {"reply": {"text": "Yes"}},
        ]
    else:
        record["fulfilment"] = "delivered"
        steps = [
            {"ticket": {"order": name, "reason": "changed_mind"}},
            {"order": {"id": name, "lines": lines(asked["item_ids"])}},
            {"reply": {"text": "It is back with you."}},
        ]
    expected = {"expect": {"state": "completed", "paid": [action["refund_amount"]]}}
    return {"name": name, "orders": [record], "steps": [*steps, expected]}


async def test_public_cancellations_and_returns_give_their_sources_amounts_to_the_cent(
    mended, outside
):
    files = [outside(f"data/tau_retail_tasks{kind}.jsonl") for kind in ("", "_templated")]
    tasks = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    refunds = [
        (task, a) for task in tasks for a in task["expected_actions"] if "refund_amount" in a
    ]
    scenarios = [as_scenario(number, *refund) for number, refund in enumerate(refunds)]
    file = ScenarioFile.model_validate({"shop": {"preset": "retail"}, "scenarios": scenarios})
    cast = await play(
        mended, {"tau": LoadedScenarioFile("tau", file, mended.stores["tau"].plan)}, print
    )
    assert len(cast) > 100
    assert {one.scenario.name: one.failures for one in cast if one.failures} == {}
