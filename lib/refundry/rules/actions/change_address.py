"""Changes where an order that has not left is going."""

from refundry.contracts.codes import Action, Reason, State
from refundry.contracts.facts import Facts
from refundry.contracts.orders import Order
from refundry.contracts.payouts import OrderChange
from refundry.rules.plans import (
    ActionType,
    Effect,
    Plan,
    Stop,
    nothing,
    too_late,
)
from refundry.rules.terms import Policy


def check(facts: Facts, order: Order, policy: Policy) -> Plan | Stop:
    """Plans the change, once the customer has given an address."""
    if stop := too_late(facts, order):
        return stop
    if facts.claim.address_from is None:
        return State.WAITING, (Reason.ADDRESS_MISSING,)
    return Plan(
        Action.CHANGE_ADDRESS, nothing(order), change=OrderChange(action=Action.CHANGE_ADDRESS)
    )


ACTION = ActionType(
    Effect.CHANGE, check, always_confirmed=True, before_dispatch=True, needs_address=True
)
