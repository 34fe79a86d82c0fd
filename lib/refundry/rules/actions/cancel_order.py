"""Cancels an order that has not left, and then refunds what is left of its payments."""

from refundry.contracts.codes import Action, Reason, State
from refundry.contracts.orders import PaymentStatus
from refundry.contracts.payouts import OrderChange
from refundry.rules.actions import refund
from refundry.rules.goods import Goods
from refundry.rules.plans import (
    ActionType,
    Effect,
    Plan,
    Stop,
    is_cancelled,
    made_good,
    too_late,
)


def check(goods: Goods) -> Plan | Stop:
    """Plans to cancel the whole order and refund what is left."""
    order = goods.order
    if is_cancelled(order) and order.left:
        # Nothing is left to cancel, but the money has not gone back.
        return refund.check(goods)
    if stop := too_late(goods):
        return stop
    if is_for_some_items(goods):
        # Cancelling some items must never be taken for cancelling all.
        return State.IN_REVIEW, (Reason.UNSUPPORTED_REQUEST,)
    if any(p.status is PaymentStatus.PENDING and not p.authorised for p in order.payments):
        # It could still settle after the cancellation, and nobody would refund it.
        return State.IN_REVIEW, (Reason.NOT_PAID,)
    value = goods.account.valuation_of_all()
    return Plan(
        Action.CANCEL_ORDER,
        value.amount,
        change=OrderChange(action=Action.CANCEL_ORDER),
        pays_cash=True,
        breakdown=value.breakdown,
        stop=made_good(goods) if goods.account.unpaid and order.paid else None,
    )


def is_for_some_items(goods: Goods) -> bool:
    """Whether the customer has singled out less than all that the order still holds."""
    claim = goods.claim
    return bool(claim.lines or claim.some_items) and goods.singled_out != goods.open


ACTION = ActionType(Effect.REMEDY, check, always_confirmed=True, before_dispatch=True)
