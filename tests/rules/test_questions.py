import pytest

from refundry.contracts.facts import ConsentTerms
from refundry.contracts.typed_amount import TypedAmount
from refundry.rules.customer_questions import question_key
from refundry.rules.verdict import decide
from tests.builders import a_payment, a_policy, a_refund, ago, an_order, facts_of, usd

ACADEMY, HOMES = a_policy(), a_policy("home-services", offers=[])
NO_ORDER = {"order": None, "usage": None}


def outcome(facts, policy=ACADEMY):
    verdict = decide(facts, policy)
    return (verdict.state, *verdict.reasons)


def served(total="40.00", days=3, **claim):
    order = an_order(total, paid=ago(days), fulfilment="delivered", fulfilled_at=ago(days))
    if "amount" in claim:
        claim["amount"] = TypedAmount.read(claim["amount"])
    return facts_of(order, claim={"reason": "service_failed"} | claim)


def test_the_first_question_without_a_certain_answer_stops_the_case():
    """Everything is wrong at first. Mending one thing at a time reveals the next, in order."""
    claim = {"wish": "asked_for_person", "order": None, "sender": "other", "verified": False}
    order = {"payments": [], "paid": ago(9), "manual_review": True}
    lookup = {"lookup": "not_found", **NO_ORDER}
    for expected, mend in [
        (("in_review", "asked_for_person"), lambda: claim.pop("wish")),
        (("waiting", "order_missing"), lambda: claim.pop("order")),
        (("rejected", "order_not_found"), lambda: lookup.update(lookup="unavailable")),
        (("in_review", "shop_unavailable"), lookup.clear),
        (("in_review", "identity_mismatch"), lambda: claim.pop("sender")),
        (("waiting", "confirm_identity"), lambda: claim.pop("verified")),
        (("rejected", "not_paid"), lambda: order.pop("payments")),
        (("rejected", "not_eligible"), lambda: order.pop("paid")),
        (("in_review", "manual_review_flag"), lambda: order.pop("manual_review")),
        (("executing",), lambda: None),
    ]:
        assert (
            outcome(facts_of(an_order(**order), claim=claim).model_copy(update=lookup)) == expected
        )
        mend()


def test_an_order_without_an_email_matches_no_sender():
    assert outcome(facts_of(claim={"sender": None}, payer=None)) == (
        "in_review",
        "identity_mismatch",
    )


@pytest.mark.parametrize(("replies", "state"), [(1, "waiting"), (2, "in_review")])
def test_the_same_question_is_put_twice_and_then_a_person_takes_over(replies, state):
    facts = facts_of(claim={"order": None}).replace(**NO_ORDER)
    key = question_key(decide(facts, a_policy()))
    replied = facts.replace(claim=facts.claim.replace(questions=(key,) * replies))
    assert outcome(replied) == (state, "order_missing")


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        ("succeeded", ("rejected", "already_refunded")),
        ("pending", ("in_review", "order_limit")),
        ("failed", ("executing",)),
    ],
)
def test_already_refunded_is_said_only_of_refunds_that_succeeded(status, expected):
    assert outcome(facts_of(an_order(refunds=[a_refund("45.00", status)]))) == expected


def test_rules_take_precedence_in_the_order_of_the_design_not_of_the_file():
    policy = a_policy(
        rules=["withdrawal", "technical_failure", "seller_cancelled", "duplicate_charge"]
    )
    order = {"payments": ["45", "45"], "fulfilment": "seller_cancelled", "technical_failure": True}
    for rule, key in zip(policy.rules[::-1], [*order, None], strict=True):
        assert decide(facts_of(an_order(**order)), policy).proposal.rule == rule
        order.pop(key, None)


def test_a_rule_that_is_switched_off_does_not_apply():
    assert outcome(facts_of(), a_policy(rules=["duplicate_charge"])) == ("rejected", "not_eligible")


@pytest.mark.parametrize(
    ("payments", "refunded", "owed"),
    [
        (["60", "60"], None, "60"),
        (["60", "60", "60"], None, "120"),
        (["30", "30", "30"], None, "30"),
        (["60", "60"], "10", "50"),
        (["60", "60"], "60", None),
        (["30", "30"], None, None),
        (["60", "15"], None, None),
        (["60", a_payment("60", 2, "pending")], None, None),
    ],
)
def test_a_duplicate_is_the_same_amount_settled_again_beyond_the_total(payments, refunded, owed):
    order = an_order("60", payments, refunds=[a_refund(refunded)] if refunded else [])
    proposal = decide(facts_of(order), a_policy(rules=["duplicate_charge"])).proposal
    assert (proposal and proposal.amount) == (owed and usd(owed))


def test_a_duplicate_goes_back_through_the_extra_charge():
    (share,) = decide(facts_of(an_order("60", ["60", "60"])), ACADEMY).proposal.proof.paid
    assert (share.payment_id, share.amount, share.settled) == ("pay_2", usd("60"), usd("60"))


def test_an_automatic_payout_answers_paid_delivered_and_first():
    proof = decide(served(), HOMES).proposal.proof
    assert [(share.payment_id, share.settled) for share in proof.paid] == [("pay_1", usd("40"))]
    assert (proof.delivered, proof.delivered_at, proof.first) == ("delivered", ago(3), True)


def test_an_amount_asked_lowers_a_claim_but_not_what_the_records_say():
    assert decide(served(amount="15"), HOMES).proposal.amount == usd("15")
    withdrawal = facts_of(claim={"amount": TypedAmount.read("15")})
    assert decide(withdrawal, ACADEMY).proposal.amount == usd("45")


@pytest.mark.parametrize(
    ("amount", "expected"),
    [
        ("40.00", ("executing",)),
        ("40.01", ("in_review", "amount_exceeds_paid")),
        ("about half", ("in_review", "amount_unclear")),
    ],
)
def test_an_amount_asked_never_raises_a_payout(amount, expected):
    assert outcome(served(amount=amount), HOMES) == expected
    assert decide(served(amount=amount), HOMES).proposal.amount == usd("40")


def test_a_reason_is_asked_for_only_where_one_could_help():
    assert outcome(served(reason=None), HOMES) == ("waiting", "reason_missing")
    assert outcome(served(reason=None, days=31), HOMES) == ("in_review", "not_eligible")
    assert outcome(served(reason="changed_mind"), HOMES) == ("in_review", "not_eligible")
    assert outcome(facts_of(), HOMES) == ("in_review", "not_eligible")


def test_a_service_that_has_not_happened_cannot_have_failed():
    facts = facts_of(claim={"reason": "service_failed"})
    assert outcome(facts, HOMES) == ("in_review", "not_eligible")


@pytest.mark.parametrize(
    ("confirmed", "state"), [(None, "waiting"), (usd("44"), "waiting"), (usd("45"), "executing")]
)
def test_an_inferred_intent_needs_a_yes_to_the_exact_amount(confirmed, state):
    terms = confirmed and ConsentTerms(order="ORD-1001", action="refund", amount=confirmed)
    facts = facts_of(claim={"chosen_on_form": False, "confirmed": terms})
    assert decide(facts, ACADEMY).state == state


@pytest.mark.parametrize("claim", [{"intent": "cancel_order"}, {"remedy": "credit"}])
def test_a_request_for_anything_but_cash_is_never_answered_with_cash(claim):
    assert outcome(facts_of(claim=claim)) == ("in_review", "action_off")


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("auto", ("executing",)),
        ("approve", ("in_review", "needs_approval")),
        ("off", ("in_review", "action_off")),
        ("shadow", ("in_review", "action_off")),
    ],
)
def test_a_live_case_follows_the_mode(mode, expected):
    assert outcome(facts_of(), a_policy(actions={"refund": mode})) == expected


def test_a_shadow_case_is_judged_as_if_the_customer_had_confirmed():
    facts = facts_of(claim={"verified": False, "chosen_on_form": False}, shadow=True)
    assert outcome(facts, a_policy(actions={"refund": "shadow"})) == ("executing",)
