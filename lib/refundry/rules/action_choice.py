"""Chooses the action that a claim comes to, in the light of the order's records."""

from dataclasses import replace

from refundry.contracts.codes import Action, ClaimReason, Intent, Mode, Reason, Remedy, Rule, State
from refundry.contracts.facts import Claim, Facts
from refundry.contracts.orders import Fulfilment, Order
from refundry.rules.actions import (
    ACTIONS,
    cancel_order,
    is_remedy,
    open_return,
    refund,
    refund_status,
    reship,
)
from refundry.rules.concerns import delivery_concern
from refundry.rules.plans import (
    Effect,
    Plan,
    Stop,
)
from refundry.rules.policy import CLAIMED, owed
from refundry.rules.terms import UNSUPPORTED_INTENTS, Policy

_ACTION_NAMED: dict[str | None, Action] = {action.value: action for action in Action}


def asked_for(claim: Claim) -> Action | None:
    """Returns the action that a claim names, if it names one."""
    if claim.intent is Intent.REFUND and claim.remedy:
        return Action(claim.remedy)
    return _ACTION_NAMED.get(claim.intent)


def plan_for(facts: Facts, order: Order, policy: Policy) -> Plan | Stop:
    """Returns the plan for a claim, or why there can be none."""
    claim, action = facts.claim, asked_for(facts.claim)
    if claim.intent in UNSUPPORTED_INTENTS:
        return State.IN_REVIEW, (Reason.UNSUPPORTED_REQUEST,)
    if action is None:
        return State.IN_REVIEW, (Reason.ACTION_OFF,)
    if ACTIONS[action].effect is Effect.ANSWER:
        plan = _remedy_owed(facts, order, policy) or ACTIONS[action].check(facts, order, policy)
    elif claim.intent is Intent.REFUND:
        plan = _for_money_back(facts, order, policy, action)
    else:
        plan = ACTIONS[action].check(facts, order, policy)
    return _unless_undelivered(facts, order, policy, plan)


def _unless_undelivered(
    facts: Facts, order: Order, policy: Policy, plan: Plan | Stop
) -> Plan | Stop:
    """Stops at a person, who is shown the remedy that they could grant as an exception."""
    concern = delivery_concern(facts, order, policy)
    if concern is None:
        return plan
    if isinstance(plan, Plan) and ACTIONS[plan.action].before_dispatch:
        return plan
    if isinstance(plan, Plan) and order.fulfilment is Fulfilment.PENDING:
        # A refund alone would leave the goods to be sent all the same.
        plan = cancel_order.check(facts, order, policy)
    elif isinstance(plan, Plan) and not is_remedy(plan.action):
        plan = Plan(Action.REFUND, order.left, pays_cash=True)
    if not (isinstance(plan, Plan) and order.left):
        return State.IN_REVIEW, (concern,)
    unasked = plan.action is not asked_for(facts.claim)
    return replace(plan, stop=(State.IN_REVIEW, (concern,)), suggested=plan.suggested or unasked)


def _remedy_owed(facts: Facts, order: Order, policy: Policy) -> Plan | None:
    """Finds what the records show to be owed to someone who only asked where things stand."""
    replaced = any(is_remedy(c.action) and c.action is not Action.CANCEL_ORDER for c in order.deeds)
    if replaced or order.standing_refunds:
        return None
    plan = refund.check(facts, order, policy)
    if isinstance(plan, Plan) and plan.rule and _is_live(facts, Action.REFUND, policy):
        if facts.claim.intent is Intent.REFUND_STATUS:
            return replace(plan, suggested=True)
        if plan.rule in (Rule.LOST, Rule.SELLER_CANCELLED):
            return _or_replacement(facts, order, policy, plan)
    if order.fulfilment is Fulfilment.LOST and _is_live(facts, Action.RESHIP, policy):
        plan = reship.check(facts, order, policy)
        return replace(plan, suggested=True) if isinstance(plan, Plan) else None
    return None


def _for_money_back(facts: Facts, order: Order, policy: Policy, action: Action) -> Plan | Stop:
    """Plans for a customer who asks for money back, which may come to another action."""
    claim = facts.claim
    # In prose, asking for a refund that was made is asking after it.
    was_made = not (order.left or claim.chosen_on_form)
    if order.refunds and (
        claim.asks_status or (was_made and _is_live(facts, Action.REFUND_STATUS, policy))
    ):
        return refund_status.check(facts, order, policy)
    if open_return.is_wanted(facts, order, policy):
        return open_return.check(facts, order, policy)
    if _comes_to_cancelling(facts, order, policy):
        return cancel_order.check(facts, order, policy)
    plan = refund.check(facts, order, policy)
    # What the records show to be owed is never bargained over, or swapped for a lesser remedy.
    if isinstance(plan, Plan) and plan.rule not in (None, *CLAIMED) and action is not Action.CREDIT:
        return plan
    if isinstance(plan, Plan) and plan.rule and not claim.remedy:
        if offer := None if plan.stop else _next_offer(facts, order, policy, plan):
            return offer
        return _or_replacement(facts, order, policy, plan) if claim.remedy_open else plan
    return ACTIONS[action].check(facts, order, policy)


def _comes_to_cancelling(facts: Facts, order: Order, policy: Policy) -> bool:
    """Whether all the money is wanted back, for no fault, on an order that has not left."""
    claim = facts.claim
    return (
        order.fulfilment is Fulfilment.PENDING
        and bool(order.left)
        and claim.reason in (None, ClaimReason.CHANGED_MIND, ClaimReason.NOT_ARRIVED)
        and claim.remedy in (None, Remedy.REFUND)
        and not (claim.amount or claim.share)
        and _is_live(facts, Action.CANCEL_ORDER, policy)
        and owed(facts, order, policy) is None
    )


def _or_replacement(facts: Facts, order: Order, policy: Policy, in_cash: Plan) -> Plan:
    """Lets a customer who named no remedy choose a replacement, where there can be one."""
    in_cash = replace(in_cash, suggested=True)
    if not _is_live(facts, Action.RESHIP, policy):
        return in_cash
    in_goods = reship.check(facts, order, policy)
    if not isinstance(in_goods, Plan) or in_goods.stop != in_cash.stop:
        return in_cash
    return replace(in_cash, alternative=replace(in_goods, suggested=True))


def _next_offer(facts: Facts, order: Order, policy: Policy, in_full: Plan) -> Plan | None:
    """Returns the policy's first offer that the customer has not declined."""
    half = replace(in_full, amount=in_full.amount.allocate([1, 1])[1], lines=())
    offers = [
        half if offer == "half" else ACTIONS[Action(offer)].check(facts, order, policy)
        for offer in policy.offers
        if offer == "half" or _is_live(facts, Action(offer), policy)
    ]
    offer = next(iter(offers[facts.claim.offers_declined :]), None)
    return replace(offer, is_offer=True) if isinstance(offer, Plan) else None


def _is_live(facts: Facts, action: Action, policy: Policy) -> bool:
    """Says whether an action may be proposed. One in shadow is never put to a live customer."""
    mode = policy.mode(action)
    return mode in (Mode.APPROVE, Mode.AUTO) or (mode is Mode.SHADOW and facts.shadow)
