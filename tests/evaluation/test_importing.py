"""`refundry eval import`, against the simulators over HTTP. No Kafka or PostgreSQL is there."""

import gzip
import json
import re

import pytest

from refundry.admin.evaluation.cases import read_cases
from refundry.admin.evaluation.trial_settings import TrialSettings
from refundry.contracts.documents import BadInput
from refundry.ports.helpdesk import ChangedTicket, ChangedTickets
from refundry.runtime.config.settings import variable_for
from refundry.sandbox.simulators.base import answer
from refundry.sandbox.simulators.zendesk.brand import SimulatedBrand
from tests.evaluation.command import refundry
from tests.evaluation.past import EXPORT, day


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
    large = past.ask(1005)
    past.sell(1006)
    stranger = past.ask(1006, sender="stranger@example.com")
    unnumbered = past.ask(1007, text="Please refund my class.")
    unknown = past.ask(9999)
    # Left out, and then not this shop's or this period's at all.
    past.ask(1008, solved=False)
    past.ask(1009, text="What time do you open?")
    past.ask(1010).deleted = True
    past.ask(1001, helpdesk=SimulatedBrand(past.zendesk, "another"))
    past.ask(1001, on=-61)
    past.zendesk.export_page_size = 5

    alone = {"identity_mismatch": 1, "order_missing": 1, "order_not_found": 1}
    report = await past.report()
    assert "says yes" in report.pop("assumptions")[0]
    assert report == {
        "tickets": 11,
        "requests": 8,
        "automated": 4,
        "automated_after_a_yes": 1,
        "results": {"granted": 2, "declined": 2, "needs_person": 2, "asks_customer": 2},
        "money": {
            "USD": {
                "people_refunded": 51000,
                "people_refunded_on_those": 11000,
                "people_refunded_after_returns": 0,
                "refunded_alone": 9000,
                "more_than_people": 0,
                "less_than_people": 2000,
                "credit_and_goods_alone": 0,
                "proposed_to_a_person": 44500,
            }
        },
        "blocked_tickets": {
            "needs_approval": [large.id],
            "customer_limit": [large.id],
            "identity_mismatch": [stranger.id],
            "order_missing": [unnumbered.id],
            "order_not_found": [unknown.id],
        },
        "gaps": [
            "No model read the messages, only keywords.",
        ],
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
    assert re.search(r"Would be resolved alone +2 of 2 \(100%\)", first)
    assert re.search(r"as people did it +1 of 2 \(50%\)", first)
    assert re.search(r"Refundry would refund alone +45.00 USD", first)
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


async def test_people_are_not_taken_to_have_declined_while_a_refund_may_yet_follow(past):
    past.sell(1001)
    past.ask(1001, on=-2)
    report = await past.report()
    assert (report["automated"], report["compared"], report["added"]) == (1, 0, 0)
    assert report["money"]["USD"]["more_than_people"] == 0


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


@pytest.mark.parametrize("backend", ["http", "stripe", "shopify"])
async def test_a_trial_needs_no_setup_and_only_reads(past_of, backend, monkeypatch):
    past = await past_of(backend=backend, set_up=False)
    for key, secret in past.store.secrets_of("executor").items():
        monkeypatch.setenv(variable_for(key), secret)
    past.sell(1001, refunded=("45.00", -19))
    past.ask(1001, text="I want a refund for ORD-1001.")
    past.sell(1002)
    past.ask(1002, text="Please refund ORD-1002.")
    report = await past.report()
    assert (report["automated"], report["automated_after_a_yes"], report["agreed"]) == (2, 2, 1)
    assert report["money"]["USD"]["more_than_people"] == 4500

    for call in (c for one in (past.zendesk, *past.store.simulators) for c in one.calls):
        if call.path == "/oauth/tokens":
            assert call.body["scope"] == "read"
        elif call.path == "/admin/oauth/access_token":
            assert call.body["client_id"] == "read"
        elif call.path.endswith("/graphql.json"):
            assert not re.search(r"\bmutation\b", call.body["query"])
        else:
            assert call.method == "GET"
    settings = TrialSettings.load(past.folder / "refundry.toml")
    for key in past.store.secrets_of("executor"):
        with pytest.raises(BadInput, match="missing"):
            settings.secret(key)


async def test_the_shops_own_order_field_is_read_and_several_brands_are_pointed_out(past_of):
    past = await past_of(set_up=False)
    past.sell(1001)
    past.sell(1002, email="buyer1001@example.com")
    form = {"order": "ORD-1001"}
    ticket = past.store.helpdesk.submit(
        "buyer1001@example.com", "Refund me", form=form, at=day(-20)
    )
    past.solve(ticket, -19)
    past.ask(1003, helpdesk=SimulatedBrand(past.zendesk, "another"), solved=False)
    report = await past.report()
    assert report["blocked_by"] == {"order_missing": 1}
    assert "Tickets of 2 brands" in report["gaps"][-1]
    assert (await past.report("--order-field", past.zendesk.account.fields.order))["automated"] == 1


async def test_an_order_placed_after_the_ticket_is_not_one_that_it_may_mean(past_of):
    past = await past_of("retail")
    past.sell(1001, payments=["45.00", "45.00"], refunded=("45.00", -19))
    past.sell(1002, payments=["45.00", "45.00"], email="buyer1001@example.com", paid="-3d")
    past.ask(1001, text="I was charged twice. Please refund the second payment.")
    assert (await past.report())["agreed"] == 1


async def test_a_shop_that_refuses_the_key_or_never_answers_gives_no_report(past):
    past.ask(1001)
    past.store.shop.inject("GET .*", answer(500), times=4)
    with pytest.raises(BadInput, match="Nothing was imported: the shop answered 500"):
        await past.run()
    past.store.shop.read_token = "another"
    with pytest.raises(BadInput, match="Nothing was imported: the shop answered 401"):
        await past.run()
    assert len(past.store.shop.calls) == 5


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
