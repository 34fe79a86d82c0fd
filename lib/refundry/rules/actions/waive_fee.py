"""Refunds the order's fee lines, and nothing else."""

from dataclasses import replace

from refundry.contracts.codes import Action, Reason, State
from refundry.contracts.facts import Facts
from refundry.contracts.money import Money
from refundry.contracts.orders import LineKind, Order
from refundry.rules.actions import refund
from refundry.rules.plans import ActionType, Effect, Plan, Stop
from refundry.rules.terms import Policy


def check(facts: Facts, order: Order, policy: Policy) -> Plan | Stop:
    """Plans a refund of the fee lines."""
    plan = refund.check(facts, order, policy)
    if not isinstance(plan, Plan):
        return plan
    fees = Money.total((line.price for line in order.lines_of(LineKind.FEE)), order.currency)
    if not fees:
        # There is no fee to waive. A person is shown the refund that could be made instead.
        return replace(plan, stop=(State.IN_REVIEW, (Reason.NOT_ELIGIBLE,)))
    # The lines are kept only while the customer has yet to pick from them.
    lines = plan.lines if plan.stop and Reason.ITEMS_MISSING in plan.stop[1] else ()
    return replace(plan, action=Action.WAIVE_FEE, amount=min(fees, plan.amount), lines=lines)


ACTION = ActionType(Effect.REMEDY, check, adjustable=True)
