"""Says where an order is. It changes nothing."""

from refundry.contracts.codes import Action, Reason, State
from refundry.contracts.orders import Fulfilment
from refundry.rules.concerns import delivery_concern
from refundry.rules.goods import PROVIDED, Goods, shipments_of
from refundry.rules.plans import (
    ActionType,
    Effect,
    Plan,
    Stop,
    nothing,
)


def check(goods: Goods) -> Plan | Stop:
    """Plans the answer, unless it would not help."""
    facts, order = goods.facts, goods.order
    if order.fulfilment is Fulfilment.UNKNOWN:
        return State.IN_REVIEW, (Reason.DELIVERY_UNKNOWN,)
    in_prose = not (facts.claim.chosen_on_form or delivery_concern(goods))
    has_come = {status for status, _ in shipments_of(goods.order, goods.open)} <= PROVIDED
    if has_come and not goods.unsent and in_prose:
        # Whoever writes to ask where a delivered parcel is, is not helped by "it was delivered".
        return State.IN_REVIEW, (Reason.QUESTION_ASKED,)
    return Plan(Action.TRACK_ORDER, nothing(order))


ACTION = ActionType(Effect.ANSWER, check)
