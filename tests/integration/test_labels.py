"""Whatever reply is lost and whenever the executor dies, a label is bought once and voided once."""

import asyncio
import signal

import pytest

from refundry.contracts import topics
from refundry.contracts.labels import LabelChanged
from refundry.sandbox.processes import eventually
from refundry.sandbox.simulators.base import Hold, answer, hang_up
from refundry.sandbox.stores import ShopPlan
from tests.integration.shop_driver import ROOMY, ShopDriver, logs, paid, query, reached

CREATE, BUY, VOID = "POST /v2/shipments", "POST .*/buy", "POST .*/refund"


@pytest.fixture(scope="module")
async def system(deploy):
    policy = ROOMY | {"returns": {"refund_on": "delivery"}}
    plans = {
        name: ShopPlan("retail", policy, {"labels": {"poll": poll}}, labels=True)
        for name, poll in (("creating", "1h"), ("buying", "1s"), ("voiding", "1h"))
    }
    async with deploy(plans, settings={"timing": {"http_timeout": "90s"}}) as started:
        yield started


class Return:
    """One customer's return, in a shop of its own."""

    def __init__(self, system, name):
        self.shop, self.easypost = ShopDriver(system, name), system.stores[name].easypost
        self.easypost.shipments.clear()
        self.easypost.calls.clear()
        lines = [{"name": "Teapot", "price": "45.00"}]
        number = f"#{len(self.shop.order_store.orders) + 7001}"
        self.sale = self.shop.sell(id=number, fulfilment="delivered", lines=lines)

    def ask(self):
        self.ticket = self.shop.ask(self.sale, reason="changed_mind")

    def lose_reply_to(self, route):
        hold = Hold(after_effect=True)

        async def held_and_lost(request, proceed):
            await hold(request, proceed)
            return hang_up(request)

        self.easypost.inject(route, held_and_lost)
        return hold

    @property
    def calls(self):
        return [len(self.easypost.calls_to(route)) for route in (CREATE, BUY, VOID)]

    async def reports(self):
        outcomes = await self.shop.system.topic(topics.OUTCOMES)
        changes = await outcomes.read(LabelChanged, self.shop.name)
        return [change.status for change in changes if change.order == self.sale.record.id]


async def test_each_call_has_one_effect_though_its_reply_is_lost_and_the_executor_killed(system):
    creating, buying, voiding = returns = [Return(system, name) for name in system.stores]
    holds = [creating.lose_reply_to(CREATE), buying.lose_reply_to(BUY), voiding.lose_reply_to(VOID)]
    for one in returns:
        one.ask()
    await voiding.shop.reaches(voiding.ticket, "waiting")
    voiding.shop.helpdesk.reply(voiding.ticket, "Never mind, I will keep it.")
    await asyncio.gather(*map(reached, holds))
    assert await system.stop("executor", how=signal.SIGKILL) == [-signal.SIGKILL]
    for hold in holds:
        hold.release.set()
    # As an older backup would have it: only the reference can now find the label that was bought.
    forget = "UPDATE labels SET shipment_id = NULL WHERE shop = 'buying' RETURNING true"
    assert await query(system, "executor", forget)
    await system.start("executor")
    for one in (creating, buying):
        await one.shop.reaches(one.ticket, "waiting")
        (letter,), (shipment,) = one.shop.helpdesk.replies(one.ticket), one.easypost.bought
        assert shipment["postage_label"]["label_url"] in letter
        assert shipment["tracking_code"] in letter

    # One parcel's news comes by webhook. The other's webhook is lost, and the poll finds it.
    creating.easypost.scan(creating.easypost.bought[0], "delivered")
    buying.easypost.scan(buying.easypost.bought[0], "delivered", announce=False)
    for one in (creating, buying):
        await one.shop.reaches(one.ticket, "completed")
        assert (paid(one.sale), await one.reports()) == (["45.00"], ["not_scanned", "delivered"])
    await system.idle()
    assert await voiding.reports() == ["not_scanned", "voided"]
    assert [one.calls for one in returns] == [[1, 1, 0], [1, 1, 0], [1, 1, 1]]

    readers = [await system.topic(topic) for topic in (topics.DECISIONS, topics.OUTCOMES)]
    kept = logs(system) + repr(await query(system, "executor", "SELECT labels::text FROM labels"))
    for reader in readers:
        await reader.catch_up()
        kept += b"".join(reader.values).decode()
    for (shipment,) in (one.easypost.bought for one in returns):
        assert shipment["id"] in kept
        personal = (shipment["tracking_code"], shipment["postage_label"]["label_url"], "Old Road")
        assert [detail for detail in personal if detail in kept] == []


async def test_a_label_that_must_not_or_cannot_be_bought_is_left_to_a_person(system):
    real, dear, refused = returns = [Return(system, name) for name in system.stores]
    real.easypost.mode, dear.easypost.prices = "production", {"Express": "20.01"}
    refused.easypost.inject(BUY, answer(402, {"error": {"code": "PAYMENT_REQUIRED"}}))
    for one in returns:
        one.ask()
    for one, why in zip(returns, ("live = true", "max_price", "balance"), strict=True):
        helpdesk = one.shop.helpdesk
        await eventually("the note", lambda h=helpdesk, ticket=one.ticket: h.notes(ticket))
        (letter,), (note,) = helpdesk.replies(one.ticket), helpdesk.notes(one.ticket)
        assert ("return address" in letter, why in note, one.easypost.bought) == (True, True, [])
        assert (one.ticket.status, await one.reports()) == ("open", ["not_bought"])
