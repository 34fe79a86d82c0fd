"""Which action a claim comes to: the one asked for, a step towards it, or a cheaper offer."""

from dataclasses import replace

from refundry.contracts.codes import Action, Intent, Mode, Reason, State
from refundry.contracts.facts import Claim, Facts
from refundry.contracts.orders import Order
from refundry.rules.actions import (
    cancel_order,
    change_address,
    credit,
    open_return,
    redo,
    refund,
    refund_status,
    reship,
    track_order,
    waive_fee,
)
from refundry.rules.actions.shape import (
    Effect,
    Kind,
    Plan,
    Stop,
)
from refundry.rules.policy import CLAIMED
from refundry.rules.terms import Policy

KINDS: dict[Action, Kind] = {
    Action.TRACK_ORDER: track_order.KIND,
    Action.REFUND_STATUS: refund_status.KIND,
    Action.OPEN_RETURN: open_return.KIND,
    Action.CHANGE_ADDRESS: change_address.KIND,
    Action.REDO: redo.KIND,
    Action.CREDIT: credit.KIND,
    Action.RESHIP: reship.KIND,
    Action.WAIVE_FEE: waive_fee.KIND,
    Action.REFUND: refund.KIND,
    Action.CANCEL_ORDER: cancel_order.KIND,
}


def is_remedy(action: Action) -> bool:
    return KINDS[action].effect is Effect.REMEDY


def asked_for(claim: Claim) -> Action | None:
    if claim.intent is Intent.REFUND and claim.remedy:
        return Action(claim.remedy)
    return next((action for action in Action if action.value == claim.intent), None)


def plan_for(facts: Facts, order: Order, policy: Policy) -> Plan | Stop:
    claim, action = facts.claim, asked_for(facts.claim)
    if action is None:
        return State.IN_REVIEW, (Reason.ACTION_OFF,)
    if claim.intent is not Intent.REFUND:
        return KINDS[action].check(facts, order, policy)
    if claim.asks_status and order.refunds:
        return refund_status.check(facts, order, policy)
    if open_return.is_wanted(facts, order, policy):
        return open_return.check(facts, order, policy)
    plan = refund.check(facts, order, policy)
    # What the records show to be owed is never bargained over, or swapped for a lesser remedy.
    if isinstance(plan, Plan) and plan.rule not in (None, *CLAIMED) and action is not Action.CREDIT:
        return plan
    if isinstance(plan, Plan) and plan.rule and not (plan.stop or claim.remedy):
        return _next_offer(facts, order, policy, plan) or plan
    return KINDS[action].check(facts, order, policy)


def _next_offer(facts: Facts, order: Order, policy: Policy, in_full: Plan) -> Plan | None:
    half = replace(in_full, amount=in_full.amount.allocate([1, 1])[1], lines=())
    # An action that is still in shadow is not offered to a live customer.
    live = (Mode.APPROVE, Mode.AUTO, Mode.SHADOW) if facts.shadow else (Mode.APPROVE, Mode.AUTO)
    offers = [
        half if offer == "half" else KINDS[Action(offer)].check(facts, order, policy)
        for offer in policy.offers
        if offer == "half" or policy.mode(Action(offer)) in live
    ]
    offer = next(iter(offers[facts.claim.offers_declined :]), None)
    return replace(offer, is_offer=True) if isinstance(offer, Plan) else None
