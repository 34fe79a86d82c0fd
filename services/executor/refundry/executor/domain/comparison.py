"""What it means when the ledger and the provider say these things about one refund. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple

from refundry.contracts.reconciliation import BreakKind

_UNRESOLVED = ("reserved", "sending", "pending", "unknown")


class Booked(NamedTuple):
    """One share of a payout. `posted` is what the ledger's entries for it add up to."""

    status: str
    currency: str
    posted: int
    changed_at: datetime
    corrected: bool


class Reported(NamedTuple):
    provider_id: str | None
    status: str
    currency: str
    minor: int
    in_settlement_currency: bool


class Fine(Enum):
    MATCHED = auto()
    CONVERTED = auto()
    IN_FLIGHT = auto()
    # The provider says that it failed, and the executor is about to hear so.
    FAILED_LATELY = auto()
    UNPAID_ON_BOTH_SIDES = auto()


@dataclass(frozen=True)
class Comparison:
    from_statement: bool
    # What the ledger learned after this moment, the provider's side cannot show.
    as_of: datetime
    settlement_currency: str

    def judge(self, booked: Booked | None, reported: Sequence[Reported]) -> Fine | BreakKind:
        standing = self.standing(reported)
        if len(standing) > 1:
            return BreakKind.DUPLICATE
        if booked is None:
            return BreakKind.MISSING_IN_LEDGER if standing else Fine.UNPAID_ON_BOTH_SIDES
        if standing and (booked.posted or booked.status in _UNRESOLVED):
            return self._amounts(booked, standing[0])
        if booked.status in _UNRESOLVED:
            return Fine.IN_FLIGHT
        if not (standing or booked.posted):
            return Fine.UNPAID_ON_BOTH_SIDES
        if booked.changed_at >= self.as_of and not booked.corrected:
            return Fine.IN_FLIGHT
        if standing:
            return BreakKind.MISSING_IN_LEDGER
        if reported and not (self.from_statement or booked.corrected):
            return Fine.FAILED_LATELY
        return BreakKind.MISSING_AT_PROVIDER

    def standing(self, reported: Sequence[Reported]) -> list[Reported]:
        """A statement shows a failure as a second row. A list can repeat itself between pages."""
        failed = {row.provider_id for row in reported if row.status == "failed"}
        rows = [row for row in reported if row.provider_id not in failed]
        return rows if self.from_statement else list({r.provider_id: r for r in rows}.values())

    def _amounts(self, booked: Booked, row: Reported) -> Fine | BreakKind:
        if booked.status in _UNRESOLVED:
            return Fine.IN_FLIGHT
        if row.currency != booked.currency:
            converted = row.in_settlement_currency and row.currency == self.settlement_currency
            return Fine.CONVERTED if converted else BreakKind.WRONG_CURRENCY
        return Fine.MATCHED if row.minor == booked.posted else BreakKind.WRONG_AMOUNT
