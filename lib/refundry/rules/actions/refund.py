"""Gives back what a rule says is owed, the way that it was paid."""

from refundry.contracts.codes import Action, ClaimReason, Reason, Rule, State
from refundry.contracts.facts import Facts
from refundry.contracts.orders import Fulfilment, Order
from refundry.rules.actions.shape import (
    Effect,
    Kind,
    Plan,
    Stop,
    not_eligible,
    nothing_left,
)
from refundry.rules.goods import Goods
from refundry.rules.policy import CLAIMED, amount_asked, delivered_within, owed
from refundry.rules.terms import Policy


def check(facts: Facts, order: Order, policy: Policy) -> Plan | Stop:
    if stop := nothing_left(order):
        return stop
    due, asked = owed(facts, order, policy), amount_asked(facts, order)
    if due is None:
        lines = Goods(facts, order, policy).named if facts.claim.lines else ()
        worth = Goods(facts, order, policy).worth(lines)
        amount = min(asked or worth or order.left, order.left)
        helps = _a_reason_would_help(facts, order, policy)
        stop = (State.WAITING, (Reason.REASON_MISSING,)) if helps else not_eligible(policy)
        return Plan(Action.REFUND, amount, lines=lines, pays_cash=True, stop=stop)
    if asked and order.left < asked:
        stop = State.IN_REVIEW, (Reason.AMOUNT_EXCEEDS_PAID,)
    elif facts.claim.amount and not asked and due.rule in CLAIMED:
        stop = State.IN_REVIEW, (Reason.AMOUNT_UNCLEAR,)
    elif due.missing:
        stop = State.WAITING, due.missing
    return Plan(Action.REFUND, due.amount, due.rule, due.lines, pays_cash=True, stop=stop)


def _a_reason_would_help(facts: Facts, order: Order, policy: Policy) -> bool:
    if facts.claim.reason is not None or order.fulfilment is not Fulfilment.DELIVERED:
        return False
    if Rule.RETURNED in policy.rules and delivered_within(facts, order, policy.windows.return_days):
        return True
    claims = (facts.claim.model_copy(update={"reason": reason}) for reason in ClaimReason)
    return any(owed(facts.model_copy(update={"claim": claim}), order, policy) for claim in claims)


KIND = Kind(Effect.REMEDY, check, adjustable=True)
