import pytest

from refundry.contracts.codes import Mode
from refundry.contracts.decisions import CaseMoved
from refundry.rules.autonomy import TrackRecord, review_outcome
from refundry.rules.presets import ORDER_PATTERNS
from refundry.rules.terms import Autonomy
from refundry.rules.verdict import decide
from tests.builders import a_policy, ago, an_order, facts_of
from tests.decision.world import World

TERMS = Autonomy(approvals=20, clean_days=2, most_edit_rate="0.1")


def record(mode, reviews, days=()):
    made = TrackRecord(mode=mode)
    for review in reviews:
        made = made.reviewed(TERMS, edited=review == "x")
    for day in days:
        made = made.reconciled(TERMS, day)
    return made


@pytest.mark.parametrize(
    ("mode", "reviews", "days", "move"),
    [
        ("approve", "." * 20, "ab", "recommended"),
        ("approve", "." * 19, "ab", None),
        ("approve", "." * 18 + "xx", "ab", None),
        ("approve", "." * 20, "aa", None),
        ("approve", "." * 20 + "xx", "ab", "recommended"),
        ("approve", "." * 20 + "xxx", "ab", None),
        ("approve", "xxx" + "." * 20, "ab", "recommended"),
        ("auto", "xx", "", None),
        ("auto", "x.x.x", "", "tightened"),
        ("auto", "xx" + "." * 19 + "x", "", None),
    ],
)
def test_what_a_record_comes_to(mode, reviews, days, move):
    assert record(mode, reviews, days).next_move(TERMS) == move


def test_a_recommendation_changes_no_mode_is_made_once_and_can_be_withdrawn():
    recommended = record("approve", "." * 20, "ab").after("recommended")
    assert (recommended.mode, recommended.next_move(TERMS)) == (Mode.APPROVE, None)
    for _ in range(3):
        recommended = recommended.reviewed(TERMS, edited=True)
    assert recommended.next_move(TERMS) == "tightened"
    assert recommended.after("tightened") == TrackRecord(mode=Mode.APPROVE)


@pytest.mark.parametrize(
    ("written", "listed", "earned", "state"),
    [
        ("approve", ["refund"], "auto", "executing"),
        ("auto", ["refund"], "approve", "in_review"),
        ("approve", [], "auto", "in_review"),
        ("off", ["refund"], "auto", "in_review"),
        ("shadow", ["refund"], "auto", "in_review"),
    ],
)
def test_an_earned_mode_counts_only_for_a_live_action_that_is_listed(
    written, listed, earned, state
):
    policy = a_policy(actions={"refund": written}, autonomy={"actions": listed})
    assert decide(facts_of(usage={"earned": {"refund": earned}}), policy).state == state


def test_it_is_off_in_every_preset():
    assert {a_policy(preset).autonomy.actions for preset in ORDER_PATTERNS} == {()}


@pytest.mark.parametrize(
    ("days_ago", "click", "review"),
    [
        (1, {}, ("refund", False)),
        (1, {"amount": "45.00"}, ("refund", False)),
        (1, {"amount": "40.00"}, ("refund", True)),
        (1, {"action": "reject"}, ("refund", True)),
        (1, {"user": 3}, None),
        (30, {}, None),
    ],
)
def test_only_a_click_on_what_the_rules_proposed_is_a_review(days_ago, click, review):
    world = World(a_policy(actions={"refund": "approve"}, not_eligible="review"))
    world.sell(an_order(paid=ago(days_ago)))
    ticket = world.open(order="ORD-1001")
    world.settle()
    world.click(ticket, **click)
    world.decide(ticket)
    moved = [event for event in world.events if isinstance(event, CaseMoved)][-1]
    assert (moved.trigger, review_outcome(moved.facts, moved.verdict)) == ("click", review)
