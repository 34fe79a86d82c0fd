"""Books the job again, free. It counts against the limits for what a refund would have cost."""

from dataclasses import replace

from refundry.contracts.codes import Action
from refundry.contracts.facts import Facts
from refundry.contracts.orders import Order
from refundry.contracts.payouts import OrderChange
from refundry.rules.actions import refund
from refundry.rules.actions.shape import (
    Effect,
    Kind,
    Plan,
    Stop,
)
from refundry.rules.terms import Policy


def check(facts: Facts, order: Order, policy: Policy) -> Plan | Stop:
    plan = refund.check(facts, order, policy)
    if not isinstance(plan, Plan):
        return plan
    return replace(plan, action=Action.REDO, deed=OrderChange(action=Action.REDO), pays_cash=False)


KIND = Kind(Effect.REMEDY, check)
