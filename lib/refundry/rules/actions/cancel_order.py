"""Cancels an order that has not left, and then refunds what is left of its payments."""

from refundry.contracts.codes import Action, Reason, State
from refundry.contracts.facts import Facts
from refundry.contracts.orders import Order, PaymentStatus
from refundry.contracts.payouts import OrderChange
from refundry.rules.actions import refund
from refundry.rules.goods import Goods
from refundry.rules.plans import (
    ActionType,
    Effect,
    Plan,
    Stop,
    is_cancelled,
    too_late,
)
from refundry.rules.terms import Policy


def check(facts: Facts, order: Order, policy: Policy) -> Plan | Stop:
    """Plans to cancel the whole order and refund what is left."""
    if is_cancelled(order) and order.left:
        # Nothing is left to cancel, but the money has not gone back.
        return refund.check(facts, order, policy)
    if stop := too_late(facts, order):
        return stop
    goods = Goods(facts, order, policy)
    if (facts.claim.lines or facts.claim.some_items) and goods.singled_out != goods.unrefunded:
        # Cancelling some items must never be taken for cancelling all.
        return State.IN_REVIEW, (Reason.UNSUPPORTED_REQUEST,)
    if any(payment.status is PaymentStatus.PENDING for payment in order.payments):
        # It could still settle after the cancellation, and nobody would refund it.
        return State.IN_REVIEW, (Reason.NOT_PAID,)
    return Plan(
        Action.CANCEL_ORDER,
        order.left,
        change=OrderChange(action=Action.CANCEL_ORDER),
        pays_cash=True,
    )


ACTION = ActionType(Effect.REMEDY, check, always_confirmed=True, before_dispatch=True)
