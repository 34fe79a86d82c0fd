"""Defines the rows that decision's steps write. Each has a twin in the migrations."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from refundry.runtime.db.changes import Rows


class CaseRow(NamedTuple):
    id: str
    shop: str
    is_new: bool
    # The write fails unless the case still has this version. None overwrites any.
    version_read: int | None
    version: int
    body: str
    state: str
    order_key: str | None
    with_a_person: bool
    held_since: datetime | None
    replaces_personal_data: bool
    personal_data: str | None


class TransitionRow(NamedTuple):
    case_id: str
    sequence: int
    record: str


class PayoutRow(NamedTuple):
    """A reservation against the limits. Of a stored one, only the amount and the status change."""

    id: str
    shop: str
    case_id: str
    order_key: str
    customer: str | None
    currency: str
    minor: int
    status: str
    automatic: bool
    asked_at: datetime
    issued_at: datetime
    action: str
    lines: str
    failed: bool = False
    breakdown: str | None = None
    change: str | None = None


class CustomerRow(NamedTuple):
    fingerprint: str
    shop: str
    id: str


class MailboxRow(NamedTuple):
    fingerprint: str
    shop: str
    customer: str


class PhotoRow(NamedTuple):
    case_id: str
    audit_id: int
    # Empty for a photo that could not be read.
    fingerprint: str
    shop: str
    at: datetime


@dataclass
class DecisionRows(Rows):
    sql_type = "decision_rows"

    cases: list[CaseRow] = field(default_factory=list)
    transitions: list[TransitionRow] = field(default_factory=list)
    payouts: list[PayoutRow] = field(default_factory=list)
    customers: list[CustomerRow] = field(default_factory=list)
    mailboxes: list[MailboxRow] = field(default_factory=list)
    photos: list[PhotoRow] = field(default_factory=list)
