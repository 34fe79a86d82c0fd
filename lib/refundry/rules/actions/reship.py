"""Sends the whole order again, free and to the same address, if it was lost or all of it is bad."""

from refundry.contracts.codes import Action, Reason, Rule, State
from refundry.contracts.facts import Facts
from refundry.contracts.orders import Fulfilment, Order
from refundry.contracts.payouts import OrderChange
from refundry.rules.actions import refund
from refundry.rules.goods import is_whole_order
from refundry.rules.plans import ActionType, Effect, Plan, Stop, not_eligible, nothing_left
from refundry.rules.policy import GOODS_RULES
from refundry.rules.terms import Policy


def check(facts: Facts, order: Order, policy: Policy) -> Plan | Stop:
    """Plans a replacement of the whole order."""
    if stop := nothing_left(order):
        return stop
    change = OrderChange(action=Action.RESHIP)
    about_goods = facts.claim.reason in GOODS_RULES
    if order.fulfilment is Fulfilment.LOST or (
        order.fulfilment is Fulfilment.UNKNOWN and not about_goods
    ):
        return Plan(Action.RESHIP, order.left, change=change)
    in_cash = refund.check(facts, order, policy)
    if not isinstance(in_cash, Plan) or in_cash.rule not in GOODS_RULES.values():
        # The form asked for a reason already.
        asks = not facts.claim.chosen_on_form
        stop = refund.without_a_rule(facts, order, policy) if asks else not_eligible(policy)
        return Plan(Action.RESHIP, order.left, change=change, stop=stop)
    if in_cash.rule is Rule.MISSING_ITEM or not is_whole_order(order, in_cash.lines):
        # A shop can be told to send an order again, but not a part of one.
        return State.IN_REVIEW, (Reason.UNSUPPORTED_REQUEST,)
    return Plan(
        Action.RESHIP, order.left, in_cash.rule, in_cash.lines, change=change, stop=in_cash.stop
    )


ACTION = ActionType(Effect.REMEDY, check)
