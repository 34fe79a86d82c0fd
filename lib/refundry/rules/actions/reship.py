"""Sends one free replacement for a parcel that the shop says is lost, to the same address."""

from refundry.contracts.codes import Action
from refundry.contracts.facts import Facts
from refundry.contracts.orders import Fulfilment, Order
from refundry.contracts.payouts import Deed
from refundry.rules.actions.shape import (
    Effect,
    Kind,
    Plan,
    Stop,
    not_eligible,
    nothing_left,
)
from refundry.rules.terms import Policy


def check(facts: Facts, order: Order, policy: Policy) -> Plan | Stop:
    if stop := nothing_left(order):
        return stop
    may_be_lost = order.fulfilment in (Fulfilment.LOST, Fulfilment.UNKNOWN)
    stop = None if may_be_lost else not_eligible(policy)
    return Plan(Action.RESHIP, order.left, deed=Deed(action=Action.RESHIP), stop=stop)


KIND = Kind(Effect.REMEDY, check)
