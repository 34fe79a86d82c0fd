"""`refundry eval import`, against the simulators over HTTP. No Kafka or PostgreSQL is there."""

import asyncio
import gzip
import json
import re
from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta

import pytest
import tomli_w

from refundry.admin.evaluation.cases import read_cases
from refundry.contracts.documents import BadInput
from refundry.ports.helpdesk import ChangedTicket, ChangedTickets
from refundry.rules.presets import ORDER_PATTERNS
from refundry.runtime.config.settings import variable_for
from refundry.sandbox.scenarios.order_format import OrderSpec
from refundry.sandbox.scenarios.orders import shop_record
from refundry.sandbox.scenarios.times import ScenarioClock
from refundry.sandbox.simulators.base import answer
from refundry.sandbox.simulators.zendesk.api import SimulatedZendesk
from refundry.sandbox.simulators.zendesk.brand import SimulatedBrand
from refundry.sandbox.stores import SandboxShop, ShopPlan
from tests.evaluation.command import refundry

NOON = datetime.now(UTC).replace(hour=12, minute=0, second=0, microsecond=0)
EXPORT = "GET /api/v2/incremental/tickets/cursor"


def day(number):
    return NOON + timedelta(days=number)


class Past:
    """A shop whose people worked the queue by hand. Days count back from today."""

    def __init__(self, zendesk, store, folder):
        self.zendesk, self.store, self.folder = zendesk, store, folder
        self.cases = folder / "cases.jsonl"

    def sell(self, number, total="45.00", refunded=None, **details):
        refunds = [{"amount": refunded[0], "at": f"{refunded[1]}d"}] if refunded else []
        usual = {"email": f"buyer{number}@example.com", "paid": "-22d"}
        spec = OrderSpec(id=f"ORD-{number}", total=total, refunded=refunds, **usual | details)
        self.store.order_store.put(shop_record(spec, "USD", ScenarioClock(NOON, "UTC")))

    def ask(self, number, on=-20, text=None, solved=True, helpdesk=None, sender=None, **form):
        ticket = (helpdesk or self.store.helpdesk).submit(
            sender or f"buyer{number}@example.com",
            text or "Hello.",
            form=None if text else {"order": f"ORD-{number}", **form},
            at=day(on) - timedelta(hours=1),
        )
        if solved:
            self.solve(ticket, on + 1)
        return ticket

    def reply(self, ticket, text, on):
        account, comment = self.zendesk.account, {"comment": {"body": text, "public": True}}
        account.change(
            ticket, account.users[ticket.properties["requester_id"]], comment, at=day(on)
        )

    def solve(self, ticket, on):
        agent, comment = self.store.helpdesk.outsider, {"body": "Done.", "public": True}
        changes = {"status": "solved", "assignee_id": agent.id, "comment": comment}
        self.zendesk.account.change(ticket, agent, changes, at=day(on))

    async def run(self, *more, shop="academy", since=None):
        options = ["--shop", shop, "--since", since or day(-60).date(), "--cases", self.cases]
        config = ["--config", self.folder / "refundry.toml"]
        return (
            await asyncio.to_thread(refundry, "eval", "import", *options, *config, *more)
        ).stdout

    async def report(self):
        return json.loads(await self.run("--json"))


@pytest.fixture
async def past_of(tmp_path, monkeypatch):
    # It would bind the whole process's log to this one run's captured output.
    monkeypatch.setattr("refundry.runtime.telemetry.logs.configure_logging", lambda *_: None)
    async with AsyncExitStack() as resources:

        async def made(preset="academy", backend="http"):
            zendesk = await resources.enter_async_context(SimulatedZendesk())
            zendesk.webhooks.withheld, zendesk.export_withholds = [], timedelta(0)
            helpdesk = SimulatedBrand(zendesk, "academy")
            store = await SandboxShop.open(
                "academy", ShopPlan(backend=backend), helpdesk, resources
            )
            shop = {
                "brand_id": helpdesk.brand_id,
                "form_id": helpdesk.form_id,
                "review_group_id": helpdesk.review_group,
                "order_pattern": ORDER_PATTERNS["academy"],
                "policy": "policy.toml",
                "backend": store.backend_values(),
            }
            settings = {
                "kafka": {"brokers": "kafka.invalid:9092"},
                "postgres": {"url": "postgresql://postgres.invalid/refundry"},
                "zendesk": {
                    "url": zendesk.url,
                    "user_id": zendesk.refundry.id,
                    "fields": zendesk.account.fields.model_dump(),
                    "intake": {"client_id": "intake", "client_secret": zendesk.client_secret},
                },
                "shops": {"academy": shop},
            }
            (tmp_path / "refundry.toml").write_text(tomli_w.dumps(settings))
            (tmp_path / "policy.toml").write_text(f'preset="{preset}"\nversion="1"\nauthor="me"')
            for key, secret in store.secrets_of("decision").items():
                monkeypatch.setenv(variable_for(key), secret)
            return Past(zendesk, store, tmp_path)

        yield made


@pytest.fixture
async def past(past_of):
    return await past_of()


@pytest.mark.parametrize("backend", ["http", "stripe", "shopify"])
async def test_the_report_equals_what_was_worked_out_for_a_known_past(past_of, backend):
    past = await past_of(backend=backend)
    # Automated as people did it: on the form, by e-mail, and a refusal.
    past.sell(1001, refunded=("45.00", -19))
    past.ask(1001)
    past.sell(1002, refunded=("45.00", -17))
    past.ask(1002, text="I want a refund for ORD-1002. Ana Lopez, 12 High Street")
    past.sell(1003, paid="-40d")
    past.ask(1003)
    # Automated, but people were kinder than the policy.
    past.sell(1004, paid="-40d", refunded=("20.00", -19))
    kinder = past.ask(1004)
    # Blocked.
    past.sell(1005, "400.00", refunded=("400.00", -19))
    past.ask(1005)
    past.sell(1006)
    past.ask(1006, sender="stranger@example.com")
    past.ask(1007, text="Please refund my class.")
    past.ask(9999)
    # Left out, and then not this shop's or this period's at all.
    past.ask(1008, solved=False)
    past.ask(1009, text="What time do you open?")
    past.ask(1010).deleted = True
    past.ask(1001, helpdesk=SimulatedBrand(past.zendesk, "another"))
    past.ask(1001, on=-61)
    past.zendesk.export_page_size = 5

    alone = {"identity_mismatch": 1, "order_missing": 1, "order_not_found": 1}
    assert await past.report() == {
        "requests": 8,
        "automated": 4,
        "compared": 4,
        "agreed": 3,
        "blocked_by": alone | {"needs_approval": 1, "customer_limit": 1},
        "blocked_only_by": alone,
        "disagreements": [
            {
                "ticket_id": kinder.id,
                "people": "refund 20.00 USD",
                "refundry": "decline (not_eligible)",
            }
        ],
        "left_out": {"not solved yet": 1, "not a request that the policy handles": 1, "deleted": 1},
        "added": 6,
    }
    assert len(past.zendesk.calls_to(EXPORT)) == 3
    assert not re.search(
        r"ORD|example|Lopez|High|ch_|academy:|[0-9a-f]{64}", past.cases.read_text()
    )
    assert not past.zendesk.calls_to("(PUT|POST|DELETE) /api/.*")
    assert not any(sale.made or sale.done for sale in past.store.order_store.orders.values())


async def test_a_second_import_adds_nothing_and_the_cases_can_be_scored(past):
    past.sell(1001, refunded=("45.00", -19))
    past.ask(1001)
    past.sell(1002, paid="-40d", refunded=("45.00", -19))
    past.ask(1002)
    first = await past.run()
    assert "Could have been automated      2 of 2 (100%)" in first
    assert "Of those, as people did it     1 of 2 (50%)" in first
    assert "Added 0 new cases" in await past.run()
    scored = refundry("eval", past.cases, "--policy", past.folder / "policy.toml")
    assert scored.stdout.endswith("1 of 2 cases passed.\n")


async def test_an_order_is_judged_as_it_stood_and_not_as_it_stands(past):
    past.sell(1001, fulfilment="delivered", fulfilled="-10d", refunded=("45.00", -19))
    past.sell(1002, email="buyer1001@example.com", refunded=("45.00", -5))
    past.ask(1001)
    assert (await past.report())["agreed"] == 1
    ((_, case),) = read_cases(past.cases)
    assert case.facts.order.fulfilment == "shipped"
    assert case.facts.order.refunds == case.facts.other_refunds == ()


async def test_a_number_given_later_counts_and_words_after_the_refund_do_not(past):
    past.sell(1001, refunded=("45.00", -18))
    ticket = past.ask(1001, text="Please refund my class.", solved=False)
    past.reply(ticket, "ORD-1001", on=-19)
    past.reply(ticket, "I want to speak to a person", on=-17)
    past.solve(ticket, on=-16)
    assert (await past.report())["agreed"] == 1


async def test_a_refund_long_after_the_ticket_is_not_its_outcome(past):
    past.sell(1001, paid="-40d", refunded=("45.00", -10))
    past.ask(1001)
    assert (await past.report())["agreed"] == 1


async def test_one_refund_is_the_outcome_of_one_ticket_and_limits_add_up(past):
    past.sell(1001, "2490.00", refunded=("2490.00", -19))
    past.sell(1002)
    for number in (1001, 1001, 1002):
        past.ask(number)
    report = await past.report()
    assert report["blocked_by"]["open_complaint"] == 1
    assert report["blocked_only_by"] == {"daily_limit": 1}
    known = [case.known.decision for _, case in read_cases(past.cases)]
    assert known == ["grant", "decline", "decline"]


async def test_a_customer_who_got_cash_is_taken_to_have_declined_the_offers(past_of):
    past = await past_of("home-services")
    past.sell(1001, fulfilment="delivered", fulfilled="-21d", refunded=("45.00", -19))
    past.ask(1001, reason="service_failed")
    assert (await past.report())["agreed"] == 1


async def test_a_rate_limit_is_waited_out_and_a_passing_failure_is_tried_again(past):
    past.sell(1001, refunded=("45.00", -19))
    past.ask(1001)
    past.zendesk.inject(EXPORT, answer(429, headers={"retry-after": "1"}))
    past.zendesk.inject("GET .*/audits", answer(503))
    assert (await past.report())["agreed"] == 1
    assert len(past.zendesk.calls_to(EXPORT)) == 2


async def test_an_order_that_the_shop_chokes_on_holds_up_no_other(past):
    for number in (1001, 1002):
        past.sell(number, refunded=("45.00", -19))
        past.ask(number)
    past.store.shop.inject("GET .*ORD-1001", answer(500), times=100)
    report = await past.report()
    assert (report["agreed"], report["blocked_by"]) == (1, {"shop_unavailable": 1})


async def test_mistakes_are_named(past):
    with pytest.raises(BadInput, match="shops: there is no school; there is academy"):
        await past.run(shop="school")
    with pytest.raises(BadInput, match="--since: 01/02/2026 is not a day"):
        await past.run(since="01/02/2026")
    with pytest.raises(BadInput, match="has not begun yet"):
        await past.run(since=day(2).date())
    assert not past.zendesk.calls
    past.zendesk.token_is_an_administrators = False
    with pytest.raises(BadInput, match=r"zendesk\.intake: .* administrator's credential"):
        await past.run()


def test_the_export_is_read_as_zendesks_specification_describes_it(outside):
    with gzip.open(outside("specs/zendesk-support.openapi.json.gz")) as file:
        spec = json.load(file)
    parts = spec["components"]
    references = spec["paths"][EXPORT.removeprefix("GET ")]["parameters"]
    names = [parts["parameters"][r["$ref"].rpartition("/")[2]]["name"] for r in references]
    assert names == ["start_time", "cursor"]
    page = parts["schemas"]["CursorBasedExportIncrementalTicketsResponse"]
    assert set(ChangedTickets.model_fields) <= set(page["properties"])
    assert set(ChangedTicket.model_fields) <= set(parts["schemas"]["TicketObject"]["properties"])
    assert ChangedTickets.model_validate(page["example"]).tickets[0].id == 35436
