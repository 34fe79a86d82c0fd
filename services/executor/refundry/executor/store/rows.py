"""Defines the rows that the executor's steps write, as `migrations/0008_steps.sql` does."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from refundry.runtime.db.changes import Rows


class StoredPayoutRow(NamedTuple):
    id: str
    # The write fails unless the payout still has this version, or is absent for 0. None is for a
    # payout that is locked.
    version_read: int | None
    shop: str
    order_key: str
    resolved: bool
    body: str
    case_id: str
    currency: str
    minor: int
    issued_at: datetime
    payments: list[str]
    refunds_seen: list[str]
    # The write fails if the shop has a pause with a higher sequence number than this.
    unless_paused_after: int | None


class ShareRow(NamedTuple):
    key: str
    shop: str
    payout_id: str
    order_key: str
    payment_id: str
    provider_id: str | None
    currency: str
    minor: int
    status: str
    corrected: bool
    sent_at: datetime | None


class EntryRow(NamedTuple):
    # First, so that a payout's entries keep their order when the rows are sorted.
    payout_id: str
    id: str
    shop: str
    order_key: str
    payment_id: str | None
    settled: int | None
    refund_key: str
    kind: str
    debit: str
    credit: str
    currency: str
    minor: int
    follows: str | None
    operator: str | None
    reason: str | None


@dataclass
class ExecutorRows(Rows):
    sql_type = "executor_rows"

    payouts: list[StoredPayoutRow] = field(default_factory=list)
    shares: list[ShareRow] = field(default_factory=list)
    entries: list[EntryRow] = field(default_factory=list)
