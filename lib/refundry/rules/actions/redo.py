"""Books the job again, free. It counts against the limits for what a refund would have cost."""

from dataclasses import replace

from refundry.contracts.codes import Action
from refundry.contracts.facts import Facts
from refundry.contracts.orders import Order
from refundry.contracts.payouts import OrderChange
from refundry.rules.actions import refund
from refundry.rules.plans import ActionType, Effect, Plan, Stop
from refundry.rules.terms import Policy


def check(facts: Facts, order: Order, policy: Policy) -> Plan | Stop:
    """Plans a free rebooking wherever a refund could be planned."""
    plan = refund.check(facts, order, policy)
    if not isinstance(plan, Plan):
        return plan
    return replace(
        plan, action=Action.REDO, change=OrderChange(action=Action.REDO), pays_cash=False
    )


ACTION = ActionType(Effect.REMEDY, check, at_listed_prices=True)
