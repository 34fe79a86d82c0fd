"""Compares the three sides of one run. PostgreSQL joins them, so memory does not grow with rows."""

import re
from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from datetime import datetime
from importlib import resources

import asyncpg

from refundry.contracts.ids import payout_of, ticket_of
from refundry.contracts.money import Money
from refundry.contracts.reconciliation import Break, BreakKind, ReconciliationOrdered, Sum
from refundry.executor.domain.comparison import Booked, Comparison, Fine, Reported
from refundry.executor.store.breaks import a_break, is_recorded
from refundry.executor.store.sides import LONGEST_QUERY_S
from refundry.runtime.config.settings import Reconciling
from refundry.runtime.db.database import Connection

# So many new breaks mean the wrong file or account. Each would be a ticket to resolve by hand.
MOST_NEW_BREAKS = 1000

_SECTIONS = re.split(
    r"^-- name: (\w+)$",
    (resources.files(__package__) / "reconciliation.sql").read_text("utf-8"),
    flags=re.MULTILINE,
)
_QUERIES = dict(zip(_SECTIONS[1::2], _SECTIONS[2::2], strict=True))


class TooManyBreaks(Exception):
    pass


@dataclass
class Findings:
    breaks: int = 0
    new_breaks: dict[str, Break] = field(default_factory=dict)
    fine: Counter[Fine] = field(default_factory=Counter)
    matched: dict[str, list[int]] = field(default_factory=dict)
    external: tuple[Sum, ...] = ()
    to_read_again: set[str] = field(default_factory=set)

    @property
    def matched_sums(self) -> tuple[Sum, ...]:
        return tuple(
            Sum(count=count, amount=Money(minor=minor, currency=currency))
            for currency, (count, minor) in sorted(self.matched.items())
        )


class Examiner:
    """Works inside the caller's transaction, which the temporary tables end with."""

    def __init__(self, sql: Connection, shop: str, run: ReconciliationOrdered) -> None:
        self._sql, self._shop, self._run = sql, shop, run
        self._findings = Findings()

    async def examine(self, terms: Reconciling, listed_at: datetime) -> Findings:
        run, from_statement = self._run, self._run.source == "statement"
        await self._sql.execute(
            """
            CREATE TEMPORARY TABLE run (
                run_id text, shop text, start timestamptz, stop timestamptz,
                settled_before timestamptz, from_statement boolean,
                pending_for interval, unknown_for interval
            ) ON COMMIT DROP;
            SET LOCAL cursor_tuple_fraction = 1; SET LOCAL jit = off; SET LOCAL work_mem = '32MB';
            """
        )
        await self._sql.execute(
            "INSERT INTO run VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
            *(run.run_id, self._shop, run.period.start, run.period.end, run.settled_before),
            *(from_statement, terms.pending_for, terms.unknown_for),
        )
        await self._sql.execute("ANALYZE run;" + _QUERIES["match"], timeout=LONGEST_QUERY_S)
        as_of = run.settled_before if from_statement else listed_at
        await self._compare_decisions()
        await self._compare_refunds(Comparison(from_statement, as_of, run.settlement_currency))
        async for row in self._rows("duplicates"):
            await self._found(BreakKind.DUPLICATE, row["key"], row, reported=_money(row))
        async for row in self._rows("stuck"):
            pending = row["status"] == "pending"
            kind = BreakKind.STUCK_PENDING if pending else BreakKind.STUCK_UNKNOWN
            await self._found(kind, row["key"], row, booked=_money(row))
        external = [
            Sum(count=count, amount=Money(minor=minor, currency=currency))
            async for currency, count, minor in self._rows("external")
        ]
        self._findings.external = tuple(external)
        return self._findings

    async def _compare_decisions(self) -> None:
        async for row in self._rows("decisions"):
            decided, booked = _money(row, "decided", "decided_currency"), _money(row, "booked")
            one_side = BreakKind.DECIDED_NOT_BOOKED if decided else BreakKind.BOOKED_NOT_DECIDED
            kind = one_side if decided is None or booked is None else BreakKind.BOOKED_OTHERWISE
            await self._found(kind, row["payout_id"], row, decided=decided, booked=booked)

    async def _compare_refunds(self, comparison: Comparison) -> None:
        key, booked, reported = "", None, list[Reported]()
        async for row in self._rows("refunds"):
            if row[0] != key:
                if key:
                    await self._judge(comparison, key, booked, reported)
                key, booked, reported = row[0], Booked(*row[1:6]) if row[1] else None, []
            if row[7]:
                reported.append(Reported(*row[6:]))
        if key:
            await self._judge(comparison, key, booked, reported)

    async def _judge(
        self, comparison: Comparison, key: str, booked: Booked | None, reported: list[Reported]
    ) -> None:
        findings, result = self._findings, comparison.judge(booked, reported)
        if isinstance(result, BreakKind):
            await self._refund_broke(result, key, booked, comparison.standing(reported))
            return
        findings.fine[result] += 1
        if booked and result in (Fine.MATCHED, Fine.CONVERTED):
            tally = findings.matched.setdefault(booked.currency, [0, 0])
            tally[0] += 1
            tally[1] += booked.posted
        elif result is Fine.FAILED_LATELY:
            findings.to_read_again.add(payout_of(key) or key)

    async def _refund_broke(
        self, kind: BreakKind, key: str, booked: Booked | None, standing: list[Reported]
    ) -> None:
        query = "SELECT order_key, case_id FROM payouts WHERE id = $1"
        details: dict[str, object] = {}
        if booked:
            details["booked"] = Money(minor=booked.posted, currency=booked.currency)
        if standing:
            details["reported"] = Money(minor=standing[-1].minor, currency=standing[-1].currency)
            details["provider_id"] = standing[-1].provider_id
        await self._found(kind, key, await self._sql.fetchrow(query, payout_of(key)), **details)

    async def _found(
        self, kind: BreakKind, about: str, row: asyncpg.Record | None, **details: object
    ) -> None:
        known = dict(row or {})
        where = {
            "order": known.get("order_key"),
            "ticket_id": ticket_of(known["case_id"]) if known.get("case_id") else None,
            "provider_id": known.get("provider_id"),
        }
        found, findings = a_break(kind, about, **where | details), self._findings
        findings.breaks += found.id not in findings.new_breaks
        if not await is_recorded(self._sql, self._shop, found.id):
            findings.new_breaks[found.id] = found
        if len(findings.new_breaks) > MOST_NEW_BREAKS:
            raise TooManyBreaks

    async def _rows(self, name: str) -> AsyncIterator[asyncpg.Record]:
        async for row in self._sql.cursor(_QUERIES[name], prefetch=2000, timeout=LONGEST_QUERY_S):
            yield row


def _money(row: asyncpg.Record, amount: str = "minor", currency: str = "currency") -> Money | None:
    return None if row[amount] is None else Money(minor=row[amount], currency=row[currency])
