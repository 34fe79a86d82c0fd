"""Refunds the order's fee lines, and nothing else."""

from dataclasses import replace

from refundry.contracts.codes import Action, Reason, State
from refundry.contracts.orders import LineKind
from refundry.contracts.payouts import Breakdown
from refundry.rules.actions import refund
from refundry.rules.goods import Goods
from refundry.rules.plans import ActionType, Effect, Plan, Stop


def check(goods: Goods) -> Plan | Stop:
    """Plans a refund of the fee lines."""
    plan = refund.check(goods)
    if not (isinstance(plan, Plan) and plan.amount):
        return plan
    fees = goods.account.money(goods.account.value_of_kind(LineKind.FEE))
    if not fees:
        # There is no fee to waive. A person is shown the refund that could be made instead.
        return replace(plan, stop=(State.IN_REVIEW, (Reason.NOT_ELIGIBLE,)))
    # The lines are kept only while the customer has yet to pick from them.
    lines = plan.lines if plan.stop and Reason.ITEMS_MISSING in plan.stop[1] else ()
    amount, breakdown = min(fees, plan.amount), Breakdown(rule=plan.rule, in_part=True)
    return replace(plan, action=Action.WAIVE_FEE, amount=amount, lines=lines, breakdown=breakdown)


ACTION = ActionType(Effect.REMEDY, check, adjustable=True)
