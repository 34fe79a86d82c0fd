"""Changes where an order that has not left is going."""

from refundry.contracts.codes import Action, Reason, State
from refundry.contracts.payouts import OrderChange
from refundry.rules.goods import Goods
from refundry.rules.plans import (
    ActionType,
    Effect,
    Plan,
    Stop,
    nothing,
    too_late,
)


def check(goods: Goods) -> Plan | Stop:
    """Plans the change, once the customer has given an address."""
    if stop := too_late(goods):
        return stop
    if goods.claim.address_from is None:
        return State.WAITING, (Reason.ADDRESS_MISSING,)
    return Plan(
        Action.CHANGE_ADDRESS,
        nothing(goods.order),
        change=OrderChange(action=Action.CHANGE_ADDRESS),
    )


ACTION = ActionType(
    Effect.CHANGE, check, always_confirmed=True, before_dispatch=True, needs_address=True
)
