"""Queries the archive for the pages. Each answer comes from an index, and is of bounded size."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Generic, Literal, TypeVar

from pydantic import ValidationError

from refundry.audit.reports.archive import Archive, utc_time
from refundry.audit.reports.archived_case import ArchivedCase
from refundry.audit.reports.scorecard import Incident, incident
from refundry.contracts.codes import Operation
from refundry.contracts.decisions import OperationDone, PolicyAdopted
from refundry.contracts.money import Money
from refundry.contracts.reconciliation import Break, Reconciled
from refundry.rules.days import day_of
from refundry.rules.terms import Policy

T = TypeVar("T")

PAGE = 50
DAYS_SHOWN = 14


@dataclass(frozen=True)
class PageOfRows(Generic[T]):
    """Holds one page of rows, and the count of all rows."""

    rows: list[T]
    count: int


@dataclass(frozen=True)
class LimitUsage:
    """Holds one currency's payouts today and on the days before, with the daily limit."""

    used: Money
    limit: Money | None
    payouts: int
    days: dict[date, int]


@dataclass(frozen=True)
class ShopToday:
    """Holds what the first page shows of one shop."""

    shop: str
    day: date
    adopted: PolicyAdopted | None
    uses: list[LimitUsage]
    pause: tuple[datetime, OperationDone] | None
    reconciled: tuple[datetime, Reconciled] | None


@dataclass(frozen=True)
class OpenBreak:
    """Describes a break that has not been resolved."""

    shop: str
    at: datetime
    found: Break


def shop_today(archive: Archive, shop: str, now: datetime) -> ShopToday:
    _, adopted = next(archive.newest_first(PolicyAdopted, shop), (None, None))
    policy = _policy_in(adopted)
    today = day_of(now, adopted.time_zone if adopted else "UTC")
    days = [today - timedelta(days=back) for back in reversed(range(DAYS_SHOWN))]
    rows = archive.sql.execute(
        "SELECT currency, day, count, total FROM tallies "
        "WHERE shop = ? AND day BETWEEN ? AND ? AND name = 'used' AND count > 0",
        (shop, days[0].isoformat(), today.isoformat()),
    )
    used = {(c, date.fromisoformat(day)): (count, minor) for c, day, count, minor in rows}
    limited = [policy.currency, *policy.other_currencies] if policy else []
    uses = []
    for currency in dict.fromkeys([*limited, *sorted(currency for currency, _ in used)]):
        ceilings = policy.ceilings(currency, today) if policy else None
        count, minor = used.get((currency, today), (0, 0))
        uses.append(
            LimitUsage(
                used=Money(minor=minor, currency=currency),
                limit=Money.at_most(ceilings.per_day, currency) if ceilings else None,
                payouts=count,
                days={day: used.get((currency, day), (0, 0))[1] for day in days},
            )
        )
    switch = next(archive.newest_first(OperationDone, shop), None)
    pause = switch if switch and switch[1].operation is Operation.PAUSE else None
    reconciled = next(archive.newest_first(Reconciled, shop), None)
    return ShopToday(shop, today, adopted, uses, pause, reconciled)


def _policy_in(adopted: PolicyAdopted | None) -> Policy | None:
    """Reads a published policy. A later release's gives None, so no limit is shown for it."""
    try:
        return Policy.model_validate(adopted.policy) if adopted else None
    except ValidationError:
        return None


def queued(
    archive: Archive, queue: Literal["review", "dispute"], page: int = 1, size: int = PAGE
) -> PageOfRows[ArchivedCase]:
    """Lists the cases that wait for a person: the longest waiting, or the soonest due, first."""
    (count,) = archive.sql.execute(
        "SELECT count(*) FROM cases WHERE queue = ?", (queue,)
    ).fetchone()
    query = "SELECT summary FROM cases WHERE queue = ? ORDER BY urgency LIMIT ? OFFSET ?"
    return PageOfRows(_summaries(archive, query, queue, size, (page - 1) * size), count)


def latest_cases(archive: Archive, size: int) -> list[ArchivedCase]:
    query = "SELECT summary FROM cases WHERE moved_at > 0 ORDER BY moved_at DESC LIMIT ?"
    return _summaries(archive, query, size)


def search(archive: Archive, typed: str) -> list[ArchivedCase]:
    """Finds cases by ticket or order number. Letter case and a leading # are ignored."""
    bare = typed.strip().removeprefix("#").upper()
    ticket_id = int(bare) if bare.isascii() and bare.isdigit() and len(bare) < 19 else None
    query = """
        SELECT summary FROM cases WHERE ticket_id = ? OR order_key IN (?, ?)
        ORDER BY +moved_at DESC LIMIT ?
    """
    return _summaries(archive, query, ticket_id, bare, f"#{bare}", PAGE)


def _summaries(archive: Archive, query: str, *values: object) -> list[ArchivedCase]:
    return [
        ArchivedCase.model_validate_json(text) for (text,) in archive.sql.execute(query, values)
    ]


def open_breaks(archive: Archive, page: int = 1, size: int = PAGE) -> PageOfRows[OpenBreak]:
    (count,) = archive.sql.execute("SELECT count(*) FROM breaks WHERE NOT resolved").fetchone()
    rows = archive.sql.execute(
        "SELECT shop, at, found FROM breaks WHERE NOT resolved ORDER BY at LIMIT ? OFFSET ?",
        (size, (page - 1) * size),
    )
    found = [OpenBreak(shop, utc_time(at), Break.model_validate_json(b)) for shop, at, b in rows]
    return PageOfRows(found, count)


def incidents(archive: Archive, page: int = 1, size: int = PAGE) -> PageOfRows[Incident]:
    (count,) = archive.sql.execute("SELECT count(*) FROM remedies WHERE is_second").fetchone()
    rows = archive.sql.execute(
        "SELECT id, case_id FROM remedies WHERE is_second ORDER BY day DESC LIMIT ? OFFSET ?",
        (size, (page - 1) * size),
    )
    return PageOfRows([incident(archive, *row) for row in rows.fetchall()], count)
