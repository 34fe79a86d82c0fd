"""Builds a break: a difference between the books that a person must resolve."""

from refundry.contracts.base import digest
from refundry.contracts.reconciliation import Break, BreakKind


def build_break(kind: BreakKind, about: str, **details: object) -> Break:
    """Returns a break whose id follows from its kind and subject, so it is recorded only once."""
    identity = {"id": "br_" + digest([kind, about])[:12], "kind": kind, "about": about}
    return Break.model_validate(identity | details)
