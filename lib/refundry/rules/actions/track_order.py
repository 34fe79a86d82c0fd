"""Says where an order is. It changes nothing."""

from refundry.contracts.codes import Action, Reason, State
from refundry.contracts.facts import Facts
from refundry.contracts.orders import Fulfilment, Order
from refundry.rules.actions.shape import (
    Effect,
    Kind,
    Plan,
    Stop,
    nothing,
)
from refundry.rules.terms import Policy


def check(facts: Facts, order: Order, policy: Policy) -> Plan | Stop:
    if order.fulfilment is Fulfilment.UNKNOWN:
        return State.IN_REVIEW, (Reason.DELIVERY_UNKNOWN,)
    return Plan(Action.TRACK_ORDER, nothing(order))


KIND = Kind(Effect.ANSWER, check)
