"""What a verification comes to."""

from dataclasses import dataclass, field
from datetime import date, datetime


class Flaw(Exception):
    """What is wrong with the record in hand."""


class TermsLacking(Flaw):
    """The fault may lie with a record of the policy or the reviewers that has yet to come."""


@dataclass
class BadRecord(Exception):
    line: int
    id: str | None
    cause: str


@dataclass
class Sealed:
    """How far one shop's records on one topic are sealed."""

    shop: str
    topic: str
    seals: int
    through: date | None
    unsealed: int


@dataclass
class EarlierRules:
    """One shop's transitions that were checked by an earlier release's rules."""

    shop: str
    version: str
    commit: str
    transitions: int
    last_at: datetime


@dataclass
class Summary:
    records: int = 0
    repeats: int = 0
    # Of a type from a later release: signed, chained and sealed, but not understood.
    unknown: int = 0
    derived: int = 0
    payouts: int = 0
    approved: int = 0
    awaiting_outcome: int = 0
    earlier_rules: list[EarlierRules] = field(default_factory=list)
    sealed: list[Sealed] = field(default_factory=list)
