"""What the customer is owed. Who may grant it is another question, answered in `authority`."""

from collections.abc import Callable
from dataclasses import dataclass

from refundry.contracts.codes import ClaimReason, Rule
from refundry.contracts.facts import Facts
from refundry.contracts.money import Money
from refundry.contracts.orders import Fulfilment, Order, Payment
from refundry.rules.days import days_between
from refundry.rules.terms import Policy

# Goes up whenever the same facts and policy could give another answer.
VERSION = 1


@dataclass(frozen=True)
class Owed:
    rule: Rule
    amount: Money


def owed(facts: Facts, order: Order, policy: Policy) -> Owed | None:
    """The first rule, of those that the policy switches on, that applies."""
    for rule, owed_under in _RULES.items():
        if rule in policy.rules and (amount := owed_under(facts, order, policy)):
            return Owed(rule, min(amount, order.left))
    return None


def amount_asked(facts: Facts, order: Order) -> Money | None:
    return facts.claim.amount.to_money(order.currency) if facts.claim.amount else None


def extra_charges(order: Order) -> list[Payment]:
    """Payments that repeat an earlier one's amount, and that the order's total did not need."""
    surplus = order.paid.less(order.total)
    earlier = list(order.settled)
    extra = []
    while earlier:
        payment = earlier.pop()
        if payment.amount <= surplus and any(other.amount == payment.amount for other in earlier):
            extra.append(payment)
            surplus = surplus.less(payment.amount)
    return extra


def _duplicate_charge(facts: Facts, order: Order, policy: Policy) -> Money | None:
    extra = Money.total((payment.amount for payment in extra_charges(order)), order.currency)
    # Whichever payment an earlier refund went through, it has made good that much of the excess.
    return extra.less(order.refunded)


def _seller_cancelled(facts: Facts, order: Order, policy: Policy) -> Money | None:
    return order.left if order.fulfilment is Fulfilment.SELLER_CANCELLED else None


def _technical_failure(facts: Facts, order: Order, policy: Policy) -> Money | None:
    return order.left if order.technical_failure else None


def _withdrawal(facts: Facts, order: Order, policy: Policy) -> Money | None:
    days = days_between(order.settled[0].at, facts.asked_at, facts.time_zone)
    took_place = order.fulfilment is Fulfilment.DELIVERED
    return order.left if days <= policy.windows.withdrawal_days and not took_place else None


def _service_failed(facts: Facts, order: Order, policy: Policy) -> Money | None:
    if facts.claim.reason is not ClaimReason.SERVICE_FAILED:
        return None
    if order.fulfilment not in (Fulfilment.DELIVERED, Fulfilment.UNKNOWN):
        return None
    days = days_since_delivery(facts, order)
    if days is not None and days > policy.windows.service_days:
        return None
    return amount_asked(facts, order) or order.left


def days_since_delivery(facts: Facts, order: Order) -> int | None:
    """At the first request. None if it was not delivered, or the shop cannot say when."""
    if order.fulfilment is not Fulfilment.DELIVERED or order.fulfilled_at is None:
        return None
    return days_between(order.fulfilled_at, facts.asked_at, facts.time_zone)


_RULES: dict[Rule, Callable[[Facts, Order, Policy], Money | None]] = {
    Rule.DUPLICATE_CHARGE: _duplicate_charge,
    Rule.SELLER_CANCELLED: _seller_cancelled,
    Rule.TECHNICAL_FAILURE: _technical_failure,
    Rule.WITHDRAWAL: _withdrawal,
    Rule.SERVICE_FAILED: _service_failed,
}

# The rules that a customer's claim selects. The others need no word from the customer.
CLAIMED = {Rule.SERVICE_FAILED: ClaimReason.SERVICE_FAILED}
