"""Builds and parses the ids of cases, payouts and refunds.

Ids derive from what they name, never from chance or the clock, so a repeat is recognised.
"""

import re

from refundry.contracts.base import digest

_REFUND_KEY = re.compile(r"(po_[0-9a-f]{24})\.[0-9]{1,3}")


def case_id(shop: str, ticket_id: int) -> str:
    return f"{shop}:{ticket_id}"


def dispute_case_id(shop: str, dispute_id: str) -> str:
    return f"{shop}:dispute:{dispute_id}"


def dispute_of(case: str) -> str | None:
    """Returns the dispute id within a case id, or None if the case is a ticket's."""
    return case.partition(":dispute:")[2] or None


def ticket_of(case: str) -> int:
    """Returns the ticket id within a case id."""
    return int(case.rpartition(":")[2])


def payout_id(case: str, first_audit_id: int, order: str, step: int) -> str:
    """Returns the id of the payout that a case orders at one step.

    The audit id tells apart two Zendesk accounts that share a payment provider.
    """
    return "po_" + digest([case, first_audit_id, order, step])[:24]


def refund_key(payout: str, share: int) -> str:
    """Returns the idempotency key, which is also our reference, for one share of a payout.

    The order change has number 0.
    """
    return f"{payout}.{share}"


def payout_of(reference: str | None) -> str | None:
    """Returns the id of the payout that a refund's reference names, if it is one of ours."""
    match = _REFUND_KEY.fullmatch(reference or "")
    return match[1] if match else None


def our_key(reference: str | None) -> str | None:
    """Returns a refund's reference if it is one of our keys, or else None.

    Any other reference may be something that a person typed, and is not kept.
    """
    return reference if payout_of(reference) else None


def is_order_change_key(key: str | None) -> bool:
    """Returns whether a refund key is that of a payout's order change, and not of a share."""
    return key is not None and key.endswith(".0")
