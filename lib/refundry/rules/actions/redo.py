"""Books the job again, free. It counts against the limits for what a refund would have cost."""

from dataclasses import replace

from refundry.contracts.codes import Action
from refundry.contracts.payouts import OrderChange
from refundry.rules.actions import refund
from refundry.rules.goods import Goods
from refundry.rules.plans import ActionType, Effect, Plan, Stop


def check(goods: Goods) -> Plan | Stop:
    """Plans a free rebooking wherever a refund could be planned."""
    plan = refund.check(goods)
    if not (isinstance(plan, Plan) and plan.amount):
        return plan
    return replace(
        plan, action=Action.REDO, change=OrderChange(action=Action.REDO), pays_cash=False
    )


ACTION = ActionType(Effect.REMEDY, check, at_listed_prices=True)
