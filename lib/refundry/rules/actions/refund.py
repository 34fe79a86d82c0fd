"""Gives back what a rule says is owed, the way that it was paid."""

from refundry.contracts.codes import Action, ClaimReason, Reason, Rule, State
from refundry.contracts.facts import Facts
from refundry.contracts.orders import Fulfilment, Order
from refundry.rules.goods import Goods, is_whole_order
from refundry.rules.plans import (
    ActionType,
    Effect,
    Plan,
    Stop,
    not_eligible,
    nothing_left,
)
from refundry.rules.policy import CLAIMED, amount_asked, delivered_within, owed, share_asked
from refundry.rules.terms import Policy


def check(facts: Facts, order: Order, policy: Policy) -> Plan | Stop:
    """Plans a refund of what is owed. If nothing is, the plan is for what is asked, and stops."""
    if stop := nothing_left(order):
        return stop
    due, asked = owed(facts, order, policy), amount_asked(facts, order)
    if due is None:
        goods = Goods(facts, order, policy)
        lines = goods.singled_out
        amount = asked or share_asked(facts, goods.worth(lines) or order.left)
        stop = without_a_rule(facts, order, policy)
        return Plan(Action.REFUND, min(amount, order.left), lines=lines, pays_cash=True, stop=stop)
    if asked and order.left < asked:
        stop = State.IN_REVIEW, (Reason.AMOUNT_EXCEEDS_PAID,)
    elif facts.claim.amount and not asked and due.rule in CLAIMED:
        stop = State.IN_REVIEW, (Reason.AMOUNT_UNCLEAR,)
    elif due.rule is Rule.MISSING_ITEM and is_whole_order(order, due.lines) and not due.missing:
        stop = State.IN_REVIEW, (Reason.NOT_RECEIVED,)
    elif due.missing:
        stop = State.WAITING, due.missing
    return Plan(Action.REFUND, due.amount, due.rule, due.lines, pays_cash=True, stop=stop)


def without_a_rule(facts: Facts, order: Order, policy: Policy) -> Stop:
    """Asks for a reason if one could make a rule apply. Otherwise the claim is not eligible."""
    if _a_reason_would_help(facts, order, policy):
        return State.WAITING, (Reason.REASON_MISSING,)
    if facts.claim.reason is ClaimReason.SENT_BACK:
        # The goods may be in the post, or lying unrecorded at the shop.
        return State.IN_REVIEW, (Reason.NOT_ELIGIBLE,)
    return not_eligible(policy)


def _a_reason_would_help(facts: Facts, order: Order, policy: Policy) -> bool:
    if facts.claim.reason is not None or order.fulfilment is not Fulfilment.DELIVERED:
        return False
    if Rule.RETURNED in policy.rules and delivered_within(facts, order, policy.windows.return_days):
        return True
    claims = (facts.claim.model_copy(update={"reason": reason}) for reason in ClaimReason)
    return any(owed(facts.model_copy(update={"claim": claim}), order, policy) for claim in claims)


ACTION = ActionType(Effect.REMEDY, check, adjustable=True, at_listed_prices=True)
