"""Sends a claim to a person because of what happened before: on its order, or with its customer.

None of this refuses a claim. An approver sees the history, and may grant the claim all the same.
"""

from datetime import datetime

from refundry.contracts.codes import Action, Reason, ReviewReason, Role
from refundry.contracts.facts import Facts, Usage
from refundry.contracts.orders import Dispute, Order
from refundry.rules.days import days_between
from refundry.rules.terms import Policy

GATES: dict[Reason, Role | None] = {
    Reason.REJECTED_BEFORE: Role.APPROVER,
    Reason.REJECTED_FOR_ABUSE: Role.APPROVER,
    Reason.FRAUD_CHARGEBACK: Role.APPROVER,
    Reason.CUSTOMER_BLOCKED: Role.APPROVER,
    Reason.PHOTO_REUSED: Role.APPROVER,
    Reason.PHOTO_UNCHECKED: Role.APPROVER,
}


def gates_failed(
    facts: Facts, order: Order, action: Action, usage: Usage, policy: Policy
) -> dict[Reason, bool]:
    """Says, for each of the gates above, whether the claim fails it."""
    if action is Action.RELEASE_EXCHANGE:
        # The exchange passed these gates when it was granted, and the goods are back.
        return dict.fromkeys(GATES, False)

    def marks_the_customer(at: datetime) -> bool:
        is_recent = days_between(at, facts.now, facts.time_zone) <= policy.limits.mark_days
        return is_recent and not is_allowed(usage)

    # While this order's own dispute is open, or once it is lost, nobody may pay on it anyway.
    is_disputed = order.dispute in (Dispute.OPEN, Dispute.LOST)
    return {
        # A no holds for the order for good, whatever is asked next and whoever is on a list.
        Reason.REJECTED_BEFORE: any(is_about(order, no.order) for no in usage.rejections),
        Reason.REJECTED_FOR_ABUSE: any(
            no.reason is ReviewReason.SUSPECTED_ABUSE and marks_the_customer(no.at)
            for no in usage.rejections
            if not is_about(order, no.order)
        ),
        Reason.FRAUD_CHARGEBACK: any(
            marks_the_customer(chargeback.at)
            for chargeback in usage.chargebacks
            if not (is_disputed and is_about(order, chargeback.order))
        ),
        Reason.CUSTOMER_BLOCKED: usage.listed == "blocked",
        Reason.PHOTO_REUSED: bool(usage.photo_uses),
        Reason.PHOTO_UNCHECKED: usage.photo_unchecked,
    }


def is_allowed(usage: Usage) -> bool:
    """Whether the allow list frees the customer from their marks and from `repeat_customer`."""
    return usage.listed == "allowed"


def is_about(order: Order, number: str | None) -> bool:
    return number is not None and number.upper() == order.id.upper()
