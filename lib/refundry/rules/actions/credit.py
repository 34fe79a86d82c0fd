"""Grants store credit for what a refund would have cost. The ledger carries it as a liability."""

from dataclasses import replace

from refundry.contracts.codes import Action
from refundry.contracts.facts import Facts
from refundry.contracts.orders import Order
from refundry.contracts.payouts import OrderChange
from refundry.rules.actions import refund
from refundry.rules.days import end_of_day_months_later
from refundry.rules.plans import ActionType, Effect, Plan, Stop
from refundry.rules.terms import Policy


def check(facts: Facts, order: Order, policy: Policy) -> Plan | Stop:
    """Plans the refund's amount as store credit."""
    plan = refund.check(facts, order, policy)
    if not isinstance(plan, Plan):
        return plan
    expires_at = end_of_day_months_later(facts.now, policy.credit_months, facts.time_zone)
    change = OrderChange(action=Action.CREDIT, credit=plan.amount, expires_at=expires_at)
    return replace(plan, action=Action.CREDIT, change=change, pays_cash=False)


ACTION = ActionType(Effect.REMEDY, check, adjustable=True, at_listed_prices=True)
