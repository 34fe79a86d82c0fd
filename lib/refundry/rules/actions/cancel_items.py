"""Takes units that have not left out of an order, and then refunds them."""

from refundry.contracts.codes import Action, Reason, State
from refundry.contracts.orders import PaymentStatus
from refundry.contracts.payouts import OrderChange
from refundry.rules.counts import as_units, within
from refundry.rules.goods import Goods
from refundry.rules.plans import (
    ActionType,
    Effect,
    Plan,
    Stop,
    made_good,
    too_late,
)


def check(goods: Goods) -> Plan | Stop:
    """Plans to remove the units that are meant, and to refund what they are worth."""
    order = goods.order
    if not (lines := within(goods.meant, goods.unsent)):
        return too_late(goods) or (State.IN_REVIEW, (Reason.UNSUPPORTED_REQUEST,))
    if Action.CANCEL_ITEMS not in order.unit_actions:
        return State.IN_REVIEW, (Reason.UNSUPPORTED_REQUEST,)
    if not order.paid or any(p.status is PaymentStatus.PENDING for p in order.payments):
        return State.IN_REVIEW, (Reason.NOT_PAID,)
    value, stop = goods.valuation(lines), None
    if goods.account.unpaid:
        stop = made_good(goods)
    elif not goods.named:
        stop = State.WAITING, (Reason.ITEMS_MISSING,)
    elif lines != goods.named:
        stop = State.IN_REVIEW, (Reason.ALREADY_SHIPPED,)
    return Plan(
        Action.CANCEL_ITEMS,
        value.amount,
        lines=as_units(lines),
        change=OrderChange(action=Action.CANCEL_ITEMS),
        pays_cash=True,
        breakdown=value.breakdown,
        stop=stop,
    )


ACTION = ActionType(
    Effect.REMEDY, check, always_confirmed=True, before_dispatch=True, at_listed_prices=True
)
