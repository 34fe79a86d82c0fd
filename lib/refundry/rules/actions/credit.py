"""Grants store credit for what a refund would have cost. The ledger carries it as a liability."""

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
from refundry.rules.days import end_of_day_months_later
from refundry.rules.terms import Policy


def check(facts: Facts, order: Order, policy: Policy) -> Plan | Stop:
    plan = refund.check(facts, order, policy)
    if not isinstance(plan, Plan):
        return plan
    expires_at = end_of_day_months_later(facts.now, policy.credit_months, facts.time_zone)
    deed = OrderChange(action=Action.CREDIT, credit=plan.amount, expires_at=expires_at)
    return replace(plan, action=Action.CREDIT, deed=deed, pays_cash=False)


KIND = Kind(Effect.REMEDY, check, adjustable=True)
