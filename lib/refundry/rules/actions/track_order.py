"""Says where an order is. It changes nothing."""

from refundry.contracts.codes import Action, Reason, State
from refundry.contracts.facts import Facts
from refundry.contracts.orders import Fulfilment, Order
from refundry.rules.concerns import delivery_concern
from refundry.rules.plans import (
    ActionType,
    Effect,
    Plan,
    Stop,
    nothing,
)
from refundry.rules.terms import Policy


def check(facts: Facts, order: Order, policy: Policy) -> Plan | Stop:
    """Plans the answer, unless it would not help."""
    if order.fulfilment is Fulfilment.UNKNOWN:
        return State.IN_REVIEW, (Reason.DELIVERY_UNKNOWN,)
    in_prose = not (facts.claim.chosen_on_form or delivery_concern(facts, order, policy))
    if order.fulfilment is Fulfilment.DELIVERED and in_prose:
        # Whoever writes to ask where a delivered parcel is, is not helped by "it was delivered".
        return State.IN_REVIEW, (Reason.QUESTION_ASKED,)
    return Plan(Action.TRACK_ORDER, nothing(order))


ACTION = ActionType(Effect.ANSWER, check)
