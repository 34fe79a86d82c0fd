"""Decides who may grant an amount: the system alone, an approver, the owner, or nobody."""

from collections.abc import Iterable
from dataclasses import dataclass

from refundry.contracts.codes import Action, Mode, Reason, Role, Rule
from refundry.contracts.facts import Facts, Usage
from refundry.contracts.money import Money
from refundry.contracts.orders import Dispute, Fulfilment, Order
from refundry.rules.actions import ACTIONS, is_remedy
from refundry.rules.days import day_of
from refundry.rules.history import customer_refunds, order_had_a_remedy
from refundry.rules.plans import Effect, Plan
from refundry.rules.policy import days_since_delivery
from refundry.rules.terms import Ceilings, Policy

# Goes up whenever the same facts and policy could give another answer.
VERSION = 3

# Each gate, and the least role whose click overrides it. None means that nobody can.
GATES: dict[Reason, Role | None] = {
    Reason.NEEDS_APPROVAL: Role.APPROVER,
    Reason.NEEDS_OWNER: Role.OWNER,
    Reason.ORDER_LIMIT: Role.APPROVER,
    Reason.CONVERSATION_LIMIT: Role.APPROVER,
    Reason.REPEAT_CUSTOMER: Role.APPROVER,
    Reason.CUSTOMER_LIMIT: Role.APPROVER,
    Reason.MANUAL_REVIEW_FLAG: Role.APPROVER,
    Reason.DELIVERY_UNKNOWN: Role.APPROVER,
    Reason.PHOTO_CLAIM: Role.APPROVER,
    Reason.OPEN_COMPLAINT: Role.APPROVER,
    Reason.RULE_CHECK_UNANSWERED: Role.APPROVER,
    Reason.DAILY_LIMIT: Role.OWNER,
    Reason.CURRENCY_UNLIMITED: Role.OWNER,
    Reason.OPEN_DISPUTE: None,
    Reason.DISPUTE_LOST: None,
    Reason.PAUSED: None,
    Reason.ACTION_OFF: None,
    Reason.PAYOUT_IN_PROGRESS: None,
    Reason.RULE_CHECK_FORBADE: None,
}

# An action that costs nothing passes no limit, and one that only answers passes almost no gate.
_LIMITS = {
    Reason.ORDER_LIMIT,
    Reason.CONVERSATION_LIMIT,
    Reason.REPEAT_CUSTOMER,
    Reason.CUSTOMER_LIMIT,
    Reason.DAILY_LIMIT,
    Reason.CURRENCY_UNLIMITED,
}
_GATES_FOR = {
    Effect.REMEDY: set(GATES),
    Effect.CHANGE: set(GATES) - _LIMITS,
    Effect.ANSWER: {Reason.NEEDS_APPROVAL, Reason.ACTION_OFF},
}

# These lift by themselves. A case that nothing else holds is then decided again.
LIFTING_GATES = frozenset({Reason.DAILY_LIMIT, Reason.PAUSED})


@dataclass(frozen=True)
class Authority:
    """The band that an amount falls in, and the gates that it fails."""

    band: int | None
    failed_gates: tuple[Reason, ...]


def authority(facts: Facts, order: Order, plan: Plan, usage: Usage, policy: Policy) -> Authority:
    """Checks a plan against every band, limit and gate.

    Every limit counts the amount that is being asked for.
    """
    amount = plan.amount
    ceilings = policy.ceilings(amount.currency, day_of(facts.now, facts.time_zone))
    band = _band(facts, order, amount, ceilings, policy) if ceilings else None
    mode = mode_of(facts, plan.action, policy)
    earlier = customer_refunds(facts, order, usage, policy.limits.customer_days)
    customer_total = amount + Money.total(
        (refund.amount for refund in earlier if refund.amount.currency == amount.currency),
        amount.currency,
    )
    check = facts.rule_check.answer if facts.rule_check else None
    fails = {
        Reason.NEEDS_APPROVAL: band == 2 or (mode is Mode.APPROVE and band != 3),
        Reason.NEEDS_OWNER: band == 3,
        Reason.ORDER_LIMIT: order_had_a_remedy(facts, order, usage),
        Reason.CONVERSATION_LIMIT: any(
            p.case_id == facts.case_id and is_remedy(p.action) for p in usage.payouts
        ),
        Reason.REPEAT_CUSTOMER: bool(earlier) and policy.limits.repeat_customer == "review",
        Reason.CUSTOMER_LIMIT: ceilings and customer_total.major > ceilings.per_customer,
        Reason.MANUAL_REVIEW_FLAG: order.manual_review or usage.fraud_warning,
        Reason.DELIVERY_UNKNOWN: _delivery_unknown(order),
        Reason.PHOTO_CLAIM: plan.rule in (Rule.DAMAGED, Rule.WRONG_ITEM)
        and facts.claim.photo
        and policy.damage.photo_claims == "review",
        Reason.OPEN_COMPLAINT: usage.open_complaint,
        Reason.RULE_CHECK_UNANSWERED: check == "unanswered",
        Reason.DAILY_LIMIT: ceilings and (usage.today + amount).major > ceilings.per_day,
        Reason.CURRENCY_UNLIMITED: ceilings is None,
        Reason.OPEN_DISPUTE: order.dispute is Dispute.OPEN,
        Reason.DISPUTE_LOST: order.dispute is Dispute.LOST,
        Reason.PAUSED: usage.paused,
        Reason.ACTION_OFF: mode is Mode.OFF,
        Reason.PAYOUT_IN_PROGRESS: any(
            not p.resolved and p.order.upper() == order.id.upper() for p in usage.payouts
        ),
        Reason.RULE_CHECK_FORBADE: check == "forbidden",
    }
    applies = _GATES_FOR[ACTIONS[plan.action].effect]
    return Authority(band, tuple(gate for gate in GATES if fails[gate] and gate in applies))


def gates_beyond_role(role: Role, gates: Iterable[Reason]) -> tuple[Reason, ...]:
    """Returns the gates that this role cannot override."""
    return tuple(gate for gate in gates if GATES[gate] not in (Role.APPROVER, role))


def mode_of(facts: Facts, action: Action, policy: Policy) -> Mode:
    """Returns the mode in which this action is judged: off, approve or auto."""
    mode = policy.mode(action)
    if mode is Mode.SHADOW:
        # A shadow case shows what `auto` would do. One that began live stops at a person.
        return Mode.AUTO if facts.shadow else Mode.OFF
    if mode is not Mode.OFF and facts.usage and action in policy.autonomy.actions:
        return facts.usage.earned.get(action, mode)
    return mode


def _band(facts: Facts, order: Order, amount: Money, ceilings: Ceilings, policy: Policy) -> int:
    if amount.major <= ceilings.band_0:
        return 0
    at_the_edge = amount.major == ceilings.band_1 and policy.limits.band_1_inclusive
    if amount.major < ceilings.band_1 or at_the_edge:
        days = days_since_delivery(facts, order)
        return 1 if days is None or days <= policy.limits.band_1_days else 2
    return 2 if amount.major <= ceilings.band_2 else 3


def _delivery_unknown(order: Order) -> bool:
    undated = order.fulfilment is Fulfilment.DELIVERED and order.fulfilled_at is None
    return undated or order.fulfilment is Fulfilment.UNKNOWN
