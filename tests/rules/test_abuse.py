"""What is remembered against an order or a customer, what the lists change, and what notes say."""

import pytest
from pydantic import ValidationError

from refundry.contracts.mailboxes import mailbox_of
from refundry.contracts.shop import CustomerLists
from refundry.contracts.typed_amount import TypedAmount
from refundry.notifier.domain.review_summary import summarize
from refundry.rules.verdict import decide
from tests.builders import a_past_payout, a_policy, a_refund, ago, an_order, facts_of, usd


def rejected(order="ORD-9", reason="suspected_abuse", days=9):
    return {
        "rejections": [{"case_id": "shop:9", "order": order, "reason": reason, "at": ago(days)}]
    }


def charged_back(order="ORD-9", days=9):
    return {"chargebacks": [{"order": order, "at": ago(days)}]}


REUSED = {"photo_uses": [{"case_id": "shop:7", "order": "ORD-7", "at": ago(2)}]}


def reasons(usage, order=None, policy=None, **more):
    return decide(facts_of(order, usage=usage, **more), policy or a_policy()).reasons


@pytest.mark.parametrize(
    "claim", [{}, {"amount": TypedAmount.read("1")}, {"remedy": "credit", "remedy_on_form": True}]
)
def test_a_rejection_holds_for_its_order_for_good_whatever_is_asked_next(claim):
    long_ago = rejected("ord-1001", "other", days=3000)
    policy = a_policy(actions={"refund": "auto", "credit": "auto"})
    assert "rejected_before" in reasons(long_ago, policy=policy, claim=claim)


def test_only_a_rejection_for_abuse_counts_on_other_orders():
    assert reasons(rejected(reason="no_evidence")) == ()
    assert reasons(rejected()) == reasons(rejected(order=None)) == ("rejected_for_abuse",)


@pytest.mark.parametrize("mark", [rejected, charged_back])
def test_a_mark_on_a_customer_lasts_for_the_days_that_the_policy_gives(mark):
    assert [bool(reasons(mark(days=days))) for days in (365, 366)] == [True, False]
    assert reasons(mark(days=31), policy=a_policy(limits={"mark_days": 30})) == ()


def test_a_chargeback_that_the_shop_won_still_counts_on_its_own_order():
    assert reasons(charged_back("ORD-1001")) == ("fraud_chargeback",)
    assert reasons(charged_back("ORD-1001"), an_order(dispute="open")) == ("open_dispute",)


def test_a_question_is_answered_whatever_is_remembered():
    worst = rejected("ORD-1001") | charged_back() | REUSED | {"listed": "blocked"}
    facts = facts_of(an_order(fulfilment="shipped"), usage=worst, claim={"intent": "track_order"})
    assert decide(facts, a_policy("retail")).state == "completed"


@pytest.mark.parametrize("usage", [rejected(), charged_back(), {"payouts": [a_past_payout("5")]}])
def test_the_allow_list_frees_a_customer_from_marks_and_from_being_a_repeat(usage):
    assert reasons(usage)
    assert reasons(usage | {"listed": "allowed"}) == ()


@pytest.mark.parametrize(
    ("gate", "usage", "more"),
    [
        ("rejected_before", rejected("ORD-1001"), {}),
        ("photo_reused", REUSED, {}),
        ("needs_approval", {}, {"order": an_order("280")}),
        ("daily_limit", {"today": usd("2500")}, {}),
        ("customer_limit", {}, {"other_refunds": [a_refund("290")]}),
        ("open_dispute", {}, {"order": an_order(dispute="open")}),
    ],
)
def test_the_allow_list_frees_from_nothing_else(gate, usage, more):
    assert reasons(usage | {"listed": "allowed"}, **more) == (gate,)


def test_a_note_tells_the_history_in_sentences():
    usage = rejected("ORD-1001") | charged_back() | REUSED | {"listed": "blocked"}
    first, second = f"{ago(9):%Y-%m-%d}", f"{ago(2):%Y-%m-%d}"
    assert summarize(facts_of(usage=usage)).unusual == [
        (
            f"On {first}, in ticket 9, a reviewer rejected a claim on this order, with the reason "
            "“suspected abuse”."
        ),
        f"On {first}, this customer's payment for order ORD-9 was disputed as fraud.",
        f"On {second}, in ticket 7, the same photo was sent for order ORD-7.",
        "The customer is on the shop's block list.",
    ]


@pytest.mark.parametrize(
    ("address", "mailbox"),
    [
        (" AB+1+2@Example.com", "ab@example.com"),
        ("a.b@example.com", "a.b@example.com"),
        ("a.b+shop@googlemail.com", "ab@gmail.com"),
        ("+1@example.com", "+1@example.com"),
        ("a-b@gmail.com.example", "a-b@gmail.com.example"),
        (None, ""),
    ],
)
def test_spellings_are_one_mailbox_only_where_mail_treats_them_so(address, mailbox):
    assert mailbox_of(address) == mailbox


@pytest.mark.parametrize(
    ("address", "listing"),
    [
        ("An.n+x@gmail.com", "blocked"),
        ("bob@trusted.example", "allowed"),
        ("eve+1@trusted.example", "blocked"),
        ("kim@bad.example", "blocked"),
        ("bob@mail.trusted.example", None),
        (None, None),
    ],
)
def test_a_list_takes_mailboxes_and_domains_and_a_block_wins(address, listing):
    lists = CustomerLists(
        blocked=["ann@googlemail.com", "eve@trusted.example", "@bad.example"],
        allowed=["@Trusted.example", "kim@bad.example"],
    )
    assert lists.listing_of(address) == listing


@pytest.mark.parametrize(
    ("lists", "cause"),
    [
        ({"blocked": ["example.com"]}, "give one address"),
        ({"blocked": ["a@example.com, b@example.com"]}, "give one address"),
        ({"allowed": ["*@example.com"]}, "no wildcard"),
        ({"allowed": ["@com"]}, "not a domain"),
        ({"blocked": ["a+1@example.com"], "allowed": ["A@example.com"]}, "entry 1 of `allowed`"),
    ],
)
def test_an_entry_that_could_not_be_meant_is_refused(lists, cause):
    with pytest.raises(ValidationError, match=cause):
        CustomerLists(**lists)
