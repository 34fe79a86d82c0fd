"""Chooses the order that a customer means, from their recent ones, when they give no number."""

from collections.abc import Sequence
from datetime import timedelta

from refundry.contracts.codes import ClaimReason, Intent
from refundry.contracts.facts import Claim
from refundry.contracts.orders import Fulfilment, Order, RecentOrder
from refundry.rules.action_choice import asked_for
from refundry.rules.actions import ACTIONS
from refundry.rules.goods import ARRIVED
from refundry.rules.policy import GOODS_RULES, extra_charges

# An older order is still listed, but never taken for granted.
_RECENT = timedelta(days=90)
_UNDER_WAY = (Fulfilment.PENDING, Fulfilment.SHIPPED, Fulfilment.SENT, Fulfilment.LOST)


def infer_order(claim: Claim, orders: Sequence[RecentOrder]) -> str | None:
    """Returns the order's number if exactly one fits the request and the product named."""
    if claim.several_orders:
        return None
    named = [order for order in orders if order.named]
    fitting = [order for order in orders if _fits(claim, order)]
    both = [order for order in named if order in fitting]
    candidates = both if named and fitting else named or fitting or orders
    if len(candidates) != 1 or claim.first_asked_at - candidates[0].at > _RECENT:
        return None
    return candidates[0].id


def with_order_details(recent: RecentOrder, order: Order, *, named: bool) -> RecentOrder:
    """Adds to a listed order what its full record says."""
    never_coming = order.fulfilment in (Fulfilment.SELLER_CANCELLED, Fulfilment.LOST)
    goods_back = any(line.returned > line.refunded for line in order.lines)
    return RecentOrder(
        id=recent.id,
        total=recent.total,
        at=recent.at,
        fulfilment=order.fulfilment,
        refunded=bool(order.standing_refunds),
        owed=bool(order.left and (never_coming or goods_back or extra_charges(order))),
        named=named,
    )


def _fits(claim: Claim, order: RecentOrder) -> bool:
    if order.fulfilment in (Fulfilment.UNKNOWN, Fulfilment.MIXED):
        return True
    action = asked_for(claim)
    if action and ACTIONS[action].before_dispatch:
        return order.fulfilment is Fulfilment.PENDING
    if claim.intent is Intent.REFUND_STATUS:
        return order.refunded or order.owed
    if claim.intent is Intent.TRACK_ORDER or claim.reason is ClaimReason.NOT_ARRIVED:
        return order.fulfilment in _UNDER_WAY
    if claim.reason is ClaimReason.DUPLICATE_CHARGE:
        return order.owed
    if claim.wants_return or claim.reason in (*GOODS_RULES, ClaimReason.SENT_BACK):
        return order.fulfilment in ARRIVED
    return True
