"""Lists what only a person may answer, and says how urgent each kind is."""

from collections.abc import Iterable

from refundry.contracts.codes import ClaimReason, Intent, Priority, Reason
from refundry.contracts.facts import Facts
from refundry.contracts.orders import Fulfilment, Order
from refundry.rules.days import days_between
from refundry.rules.terms import Policy

# A case with any of these goes to a person, and Refundry never solves its ticket.
CONCERNS = {
    Reason.INJURY: Priority.URGENT,
    Reason.LEGAL_THREAT: Priority.URGENT,
    Reason.SUSPECTED_FRAUD: Priority.URGENT,
    Reason.NOT_RECEIVED: Priority.HIGH,
    Reason.PARCEL_LATE: Priority.HIGH,
    Reason.COMPLAINT: Priority.HIGH,
    Reason.SHOP_ESCALATION: Priority.HIGH,
    Reason.CONDITION_ATTACHED: Priority.NORMAL,
    Reason.SECOND_REQUEST: Priority.NORMAL,
    Reason.UNSUPPORTED_REQUEST: Priority.NORMAL,
    Reason.QUESTION_ASKED: Priority.NORMAL,
}

_PRIORITIES = CONCERNS | {
    Reason.NEEDS_OWNER: Priority.HIGH,
    Reason.PAYOUT_FAILED: Priority.HIGH,
    Reason.PAYOUT_UNKNOWN: Priority.HIGH,
    Reason.PAYOUT_OVERDUE: Priority.HIGH,
}


def priority_of(reasons: Iterable[Reason]) -> Priority:
    """Returns the highest ticket priority that any of these reasons calls for."""
    priorities = (_PRIORITIES.get(reason, Priority.NORMAL) for reason in reasons)
    return max(priorities, key=list(Priority).index, default=Priority.NORMAL)


def delivery_concern(facts: Facts, order: Order, policy: Policy) -> Reason | None:
    """Finds a parcel that is late, or that is tracked as delivered and said not to have come."""
    claim = facts.claim
    if order.paid and not order.left:
        return None
    said = claim.not_arrived or claim.reason is ClaimReason.NOT_ARRIVED
    never_came = said or Reason.NOT_RECEIVED in claim.concerns
    if order.fulfilment is Fulfilment.DELIVERED:
        return Reason.NOT_RECEIVED if never_came else None
    if not (never_came or claim.intent in (Intent.TRACK_ORDER, Intent.RESHIP)):
        return None
    paid_at = order.settled[0].at if order.settled else None
    since = {Fulfilment.PENDING: paid_at, Fulfilment.SHIPPED: order.fulfilled_at or paid_at}
    if not (start := since.get(order.fulfilment)):
        return None
    days = days_between(start, facts.now, facts.time_zone)
    return Reason.PARCEL_LATE if days >= policy.windows.late_days else None
