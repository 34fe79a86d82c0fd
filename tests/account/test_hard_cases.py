"""Rules of the account that take an unusual history to show."""

import pytest

from refundry.contracts.facts import PastPayout
from refundry.contracts.orders import OrderChangeMade
from refundry.rules.verdict import decide
from tests.builders import a_policy, a_refund, ago, clicked, facts_of, usd
from tests.decision.test_what_is_owed import (
    NUMBER,
    POLICY,
    Shop,
    in_parcels,
    line,
    order_of,
    sent,
    units,
)

DECLINING = a_policy("retail", not_eligible="rejected", damage={"photo_over": "1000"})


class ShopThatDeclinesRefunds(Shop):
    declines = 1

    def _call_gateway(self, payout, share, gateway):
        declined = share is not payout.deed and self.declines > 0
        self.declines -= declined
        super()._call_gateway(payout, share, "declined" if declined else gateway)


def by_hand(action, amount=None, days=1, **counts):
    amount = amount and usd(amount)
    return OrderChangeMade(
        id="1", action=action, at=ago(days), amount=amount, lines=units(**counts)
    )


def earlier(amount, lines, action="refund", **more):
    details = {"id": "po_1", "case_id": "shop:9", "order": NUMBER, "at": ago(1), "resolved": True}
    payout = PastPayout(action=action, amount=usd(amount), lines=lines, **details, **more)
    return {"payouts": [payout]}


def cups(refunded=0, **more):
    """Three cups, of which two came and one was lost."""
    shipments = [sent("delivered", count=2), sent("lost")]
    return in_parcels("60", line("cup", "60", 3, shipments=shipments, refunded=refunded), **more)


@pytest.mark.parametrize("declines", [1, 2])
def test_when_a_cancellations_refund_fails_only_the_refund_is_tried_again(declines):
    shop = ShopThatDeclinesRefunds(order_of("48", line("mug", "48", 4), fulfilment="pending"))
    shop.declines = declines
    ticket = shop.ask(intent="cancel_items", mug=1)
    shop.says(ticket, phrase="yes")
    for _ in range(declines):
        shop.approves(ticket)
    assert (ticket.case.state, shop.changes, shop.paid) == (
        "completed",
        ["cancel_items"],
        ["12.00"],
    )


def test_a_failed_refund_that_staff_then_made_by_hand_is_not_proposed_again():
    shop = ShopThatDeclinesRefunds(order_of("48", line("mug", "48", 4), fulfilment="pending"))
    ticket = shop.ask(intent="cancel_items", mug=1)
    shop.says(ticket, phrase="yes")
    shop.refund(NUMBER, "pay_1", usd("12"))
    assert (shop.approves(ticket).proposal, shop.paid) == (None, [])


def test_when_an_exchanges_difference_fails_it_is_still_owed_and_no_other_unit_is_exchanged():
    usage = earlier("0", units(mug=1), "exchange", unpaid=usd("3"))
    lines = line("mug", "48", 4, refunded=1), line("small", "9")
    facts = facts_of(
        order_of("57", *lines, payments=["48"], fulfilment="pending"),
        claim={"intent": "exchange", "lines": units(mug=1), "hold": "payout_failed"},
        usage=usage,
        own_payouts=["po_1"],
    )
    proposal = decide(facts, POLICY).proposal
    assert (proposal.action, proposal.amount, proposal.deed) == ("refund", usd("3"), None)


def test_a_bare_refund_after_an_exchange_is_not_taken_for_a_missing_payment():
    lines = line("mug", "48", refunded=1), line("large", "48")
    order = order_of("96", *lines, payments=["48"], refunds=[a_refund("7")])
    claim = {"reason": "damaged", "lines": units(large=1)}
    facts = facts_of(order, claim=claim, usage=earlier("0", units(mug=1), "exchange"))
    account = decide(facts, POLICY).account
    assert (account.unexplained, account.unpaid) == (usd("7"), None)


@pytest.mark.parametrize(
    "order",
    [
        cups(deeds=[by_hand("reship", cup=1)]),
        cups(deeds=[by_hand("credit", "20", cup=1)]),
        cups(refunded=1, refunds=[a_refund("20")]),
    ],
)
def test_a_lost_unit_that_staff_may_have_made_good_is_neither_owed_nor_declined(order):
    verdict = decide(facts_of(order, claim={"reason": "not_arrived"}), DECLINING)
    assert (verdict.state, verdict.proposal.rule) == ("in_review", None)


@pytest.mark.parametrize("counted", [0, 1])
def test_a_return_that_was_refunded_without_a_breakdown_is_not_owed_again(counted):
    order = order_of("48", line("mug", "48", 4, returned=1, refunded=counted))
    facts = facts_of(order, claim={"reason": "sent_back"}, usage=earlier("12", units(mug=1)))
    assert decide(facts, POLICY).proposal.rule is None


def test_credit_for_named_units_comes_off_those_units():
    given = by_hand("credit", "15", lamp=1)
    shop = Shop(order_of("100", line("lamp", "40"), line("rug", "60"), deeds=[given]))
    for claimed in ("rug", "lamp"):
        shop.approves(shop.ask("damaged", **{claimed: 1}))
    assert shop.paid == ["60.00", "25.00"]


def test_a_part_refund_is_not_set_against_a_unit_that_was_replaced_before_it():
    order = order_of(
        "100", line("mug", "40", 2), line("rug", "60"), deeds=[by_hand("reship", mug=1)]
    )
    shop = Shop(order)
    for claimed, amount in (("mug", "7"), ("rug", None), ("mug", None)):
        shop.approves(shop.ask("damaged", amount, **{claimed: 1}))
    assert shop.paid == ["7.00", "60.00", "13.00"]


def test_sending_a_unit_again_that_was_made_good_already_counts_against_the_order():
    order = order_of(
        "100", line("lamp", "40"), line("rug", "60"), deeds=[by_hand("reship", lamp=1)]
    )
    facts = facts_of(order, usage=earlier("40", units(lamp=1), "credit"), claim={"reason": "other"})
    assert decide(facts, POLICY).account.left == usd("20")


def test_the_rest_of_a_cancellations_failed_refund_is_never_declined():
    shop = ShopThatDeclinesRefunds(order_of("48", fulfilment="pending"), DECLINING)
    ticket = shop.ask(intent="cancel_order")
    shop.says(ticket, phrase="yes")
    shop.approves(ticket, amount="40")
    assert shop.verdict(shop.ask("other")).proposal.amount == usd("8")


def test_when_one_share_of_a_part_refund_fails_only_that_share_is_tried_again():
    shop = ShopThatDeclinesRefunds(order_of("48", line("vase", "48"), payments=["40", "8"]))
    shop.approves(shop.ask("damaged", "10", vase=1))
    assert shop.paid == ["2.00", "8.00"]


def test_credit_of_an_unknown_amount_may_have_been_for_the_shipping_too():
    shop = Shop(order_of("48", line("vase", "40"), deeds=[by_hand("credit")]))
    assert shop.approves(shop.ask("other")).refusal == "amount_required"


def test_a_failed_cancellation_from_an_earlier_release_is_tried_again_whole():
    facts = facts_of(
        order_of("48", fulfilment="pending"),
        claim={"intent": "cancel_order", "hold": "payout_failed"},
        usage=earlier("0", (), "cancel_order", unpaid=usd("48")),
        own_payouts=["po_1"],
    )
    assert decide(facts, POLICY).proposal.action == "cancel_order"


def test_credit_for_what_has_no_value_left_needs_a_typed_amount():
    shop = Shop(order_of("100", line("lamp", "40"), line("rug", "60"), refunds=[a_refund("40")]))
    ticket = shop.ask("damaged", remedy="credit", lamp=1)
    assert (shop.approves(ticket).refusal, shop.changes) == ("amount_required", [])


def test_a_reship_beyond_the_account_needs_a_typed_amount_whatever_else_stops_it():
    claim = {
        "intent": "reship",
        "reason": "damaged",
        "lines": units(vase=1),
        "hold": "photo_missing",
    }
    usage = earlier("10", units(vase=1), breakdown={"in_part": True})
    facts = facts_of(
        order_of("150", line("vase", "90"), line("rug", "60")), claim=claim, usage=usage
    )
    assert clicked(facts, a_policy("retail"), reason="other").refusal == "amount_required"


@pytest.mark.parametrize(
    ("fulfilment", "returned", "reason", "second"),
    [
        ("lost", 0, "not_arrived", "50.00"),
        ("seller_cancelled", 0, None, "50.00"),
        ("delivered", 1, "sent_back", "45.00"),
    ],
)
def test_a_duplicate_charge_does_not_hide_what_the_records_show_to_be_owed(
    fulfilment, returned, reason, second
):
    cap = line("cap", "50", returned=returned)
    shop = Shop(order_of("50", cap, payments=["50", "50"], fulfilment=fulfilment))
    shop.ask(reason)
    assert shop.paid == ["50.00", second]


@pytest.mark.parametrize(
    ("asked", "change"), [({"intent": "reship"}, "reship"), ({"remedy": "credit"}, "credit")]
)
def test_a_duplicate_charge_goes_back_in_cash_beside_another_remedy(asked, change):
    shop = Shop(order_of("50", line("cap", "10"), line("scarf", "40"), payments=["50", "50"]))
    shop.ask("damaged", **asked, cap=1)
    assert (shop.paid, shop.changes) == (["50.00"], [change])


def test_a_duplicate_charge_is_owed_in_full_after_an_item_was_refunded_through_it():
    lines = line("cap", "10"), line("scarf", "40")
    shop = Shop(order_of("50", *lines, payments=["50", "50"], fulfilment="pending"))
    shop.says(shop.ask(intent="cancel_items", cap=1), phrase="yes")
    shop.approves(shop.ask("duplicate_charge"))
    assert sum(map(float, shop.paid)) == 60


def test_what_the_gateway_never_took_is_not_said_to_be_refunded():
    order = order_of("100", line("quilt", "100"), payments=["25"], refunds=[a_refund("25")])
    case = Shop(order).ask("damaged").case
    assert (case.state, case.reasons[0]) == ("in_review", "payments_short")


@pytest.mark.parametrize(
    ("reason", "state"), [("damaged", "completed"), ("changed_mind", "waiting")]
)
def test_a_claim_about_a_unit_that_came_is_not_answered_with_one_that_was_lost(reason, state):
    shop = Shop(cups())
    assert shop.ask(reason, cup=1).case.state == state
    assert shop.verdict(shop.ask("not_arrived", cup=1)).proposal.rule == "lost"


def test_a_claim_about_a_lost_unit_is_not_answered_with_one_that_came_back():
    shop = Shop(cups())
    shop.receive(NUMBER, cup=1)
    assert (shop.ask("not_arrived", cup=1).case.rule, shop.paid) == ("lost", ["20.00"])


@pytest.mark.parametrize("claimed", [{"lamp": 1}, {"lamp": 1, "rug": 1}])
def test_a_claim_that_may_be_about_a_replacement_reaches_a_person(claimed):
    order = order_of("100", line("lamp", "40"), line("rug", "60"))
    shop = Shop(order, DECLINING)
    shop.ask("damaged", intent="reship", lamp=1)
    ticket = shop.ask("damaged", **claimed)
    assert ticket.case.state == "in_review"
    assert ticket.case.reasons[0] == ("already_replaced" if "rug" in claimed else "not_eligible")


def test_refunding_a_unit_that_came_does_not_make_an_unsent_one_delivered():
    order = in_parcels("40", line("mug", "40", 2, shipments=[sent("delivered")], refunded=1))
    assert order.fulfilment == "mixed"
