"""Checks that each transition follows the one before it, and never goes back to earlier rules."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import permutations
from typing import NamedTuple

from refundry.audit.verify.chains import SignedHeader
from refundry.audit.verify.findings import BadRecord, EarlierRules, RecordError
from refundry.audit.verify.releases import RELEASES, RulesVersion
from refundry.audit.verify.replay import CURRENT
from refundry.contracts.codes import State

TABLES = """
    CREATE TABLE cases (
        id TEXT PRIMARY KEY, sequence INT, state TEXT, rules INT, authority INT
    ) WITHOUT ROWID;
"""


class TransitionOutline(NamedTuple):
    """Places a transition in the history of its case or dispute."""

    case_id: str
    sequence: int
    # None for a dispute, whose records do not name it.
    previous_state: str | None
    state: str
    version: RulesVersion
    time: datetime
    # Whether it holds a verdict or an assessment, which the rules derive again.
    is_decision: bool


@dataclass
class _VersionSpan:
    """Says where one version of the rules appears in one shop's records."""

    first_period: int
    last_period: int
    # The line and id of a record in the last period.
    last_record: tuple[int, str]
    last_at: datetime
    records: int = 0


class SequenceChecks:
    """Follows every case from state to state, and every shop from one version to the next."""

    def __init__(self, tables: sqlite3.Connection) -> None:
        self._execute = tables.execute
        self._spans = defaultdict[str, dict[RulesVersion, _VersionSpan]](dict)

    def add(self, line: int, header: SignedHeader, transition: TransitionOutline) -> None:
        """Moves the case on, or raises RecordError."""
        case_id, number, version = transition.case_id, transition.sequence, transition.version
        query = "SELECT sequence, state, rules, authority FROM cases WHERE id = ?"
        last = self._execute(query, (case_id,)).fetchone() or (0, State.UNDECIDED, *version)
        if number != last[0] + 1:
            raise RecordError(f"it is transition {number} of its case, and follows {last[0]}")
        if version < last[2:]:
            had = RulesVersion(*last[2:])
            cause = f"it names rules {version}, and its case was already under rules {had}"
            raise RecordError(cause)
        if transition.previous_state not in (None, last[1]):
            raise RecordError("it does not start from the state in which the case was left")
        row = (case_id, number, transition.state, *version)
        self._execute("REPLACE INTO cases VALUES (?, ?, ?, ?, ?)", row)
        self._extend_span(line, header, transition)

    def outdated(self) -> Iterator[BadRecord]:
        """Finds records under rules that their shop had left behind before an earlier seal."""
        for spans in self._spans.values():
            for older, newer in permutations(spans, 2):
                if older < newer and spans[older].last_period > spans[newer].first_period:
                    cause = (
                        f"it names rules {older}, and its shop had rules {newer} "
                        f"before seal {spans[newer].first_period}"
                    )
                    yield BadRecord(*spans[older].last_record, cause)

    def earlier_rules(self) -> list[EarlierRules]:
        return [
            EarlierRules(shop, str(version), RELEASES[version].commit, span.records, span.last_at)
            for shop, spans in sorted(self._spans.items())
            for version, span in sorted(spans.items())
            if version != CURRENT
        ]

    def _extend_span(self, line: int, header: SignedHeader, transition: TransitionOutline) -> None:
        spans, period, time = self._spans[header.shop], header.period, transition.time
        if transition.version not in spans:
            spans[transition.version] = _VersionSpan(period, period, (line, header.id), time)
        span = spans[transition.version]
        span.records += 1
        span.first_period, span.last_at = min(span.first_period, period), max(span.last_at, time)
        if period > span.last_period:
            span.last_period, span.last_record = period, (line, header.id)
