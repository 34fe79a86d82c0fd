"""Checks each seal against the records of its period, and that no seal is missing."""

import hashlib
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from refundry.audit.verify.chains import SignedHeader
from refundry.audit.verify.findings import BadRecord, SealCoverage
from refundry.contracts.seals import Seal
from refundry.contracts.topics import DECISIONS, OUTCOMES

TABLES = "CREATE TABLE members (period INT, digest BLOB);"


@dataclass
class _PeriodTotals:
    """Adds up one shop's records on one topic that name the same seal."""

    # Its key in the `members` table.
    key: int
    counts: dict[str, int] = field(default_factory=lambda: defaultdict(int))
    totals: dict[str, int] = field(default_factory=lambda: defaultdict(int))
    # The seal's line, id and data.
    seal: tuple[int, str, Seal] | None = None


class SealChecks:
    """Adds up every period, and compares it with its seal once all records have been read."""

    def __init__(self, tables: sqlite3.Connection) -> None:
        self._execute = tables.execute
        self._periods: dict[tuple[str, str, int], _PeriodTotals] = {}

    def add_record(self, header: SignedHeader, worth: tuple[str, int] | None) -> None:
        """Counts a record in its period. `worth` is a currency and minor units."""
        period = self._period(header.shop, header.topic, header.period)
        period.counts[header.type] += 1
        if worth:
            period.totals[worth[0]] += worth[1]
        member = (period.key, bytes.fromhex(header.digest))
        self._execute("INSERT INTO members VALUES (?, ?)", member)

    def add_seal(self, line: int, header: SignedHeader, seal: Seal) -> None:
        self._period(header.shop, header.topic, seal.period).seal = line, header.id, seal

    def broken(self) -> Iterator[BadRecord]:
        """Finds the seals that do not fit their records. Call it once, after the last record."""
        self._execute("CREATE INDEX members_by_period ON members (period, digest)")
        for period in self._periods.values():
            if period.seal and (cause := self._mismatch(period.seal[2], period)):
                yield BadRecord(*period.seal[:2], cause)

    def missing(self) -> Iterator[str]:
        """Describes each seal that is absent, though a later record proves that it was written."""
        for shop, topic, number in self._periods:
            before = self._periods.get((shop, topic, number - 1))
            if number > 1 and not (before and before.seal):
                yield f"seal {number - 1} of {shop}'s {topic} is missing, but later records exist"

    def coverage(self) -> list[SealCoverage]:
        found = {
            (shop, topic.name): SealCoverage(shop, topic.name, 0, None, 0)
            for shop in sorted({shop for shop, _, _ in self._periods})
            for topic in (DECISIONS, OUTCOMES)
        }
        for (shop, topic, number), period in sorted(self._periods.items()):
            coverage = found[shop, topic]
            if period.seal:
                coverage.seals, coverage.through = number, period.seal[2].day
            else:
                # A seal is itself the first record of the next period.
                coverage.unsealed += sum(period.counts.values()) - (number > 1)
        return list(found.values())

    def _period(self, shop: str, topic: str, number: int) -> _PeriodTotals:
        if (shop, topic, number) not in self._periods:
            self._periods[shop, topic, number] = _PeriodTotals(len(self._periods))
        return self._periods[shop, topic, number]

    def _mismatch(self, seal: Seal, period: _PeriodTotals) -> str | None:
        for kind in sorted(seal.counts.keys() | period.counts.keys()):
            sealed, found = seal.counts.get(kind, 0), period.counts.get(kind, 0)
            if sealed != found:
                return f"it seals {sealed} records of type {kind}, and {found} are here"
        if {total.currency: total.minor for total in seal.totals} != period.totals:
            return "its totals are not what its records add up to"
        digest, query = hashlib.sha256(), "SELECT digest FROM members WHERE period = ? ORDER BY 1"
        for (member,) in self._execute(query, (period.key,)):
            digest.update(member.hex().encode())
        return None if digest.hexdigest() == seal.digest else "it seals other records than these"
