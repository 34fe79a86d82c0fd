"""Makes a month's journal for each shop, gateway and currency from the ledger's entries."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from itertools import groupby
from typing import NamedTuple

from pydantic import Field

from refundry.audit.reports.archive import Archive, utc_time
from refundry.audit.reports.months import Month
from refundry.contracts.base import Record
from refundry.contracts.decisions import PolicyAdopted
from refundry.contracts.documents import BadInput
from refundry.contracts.payouts import EntryKind, LedgerAccount
from refundry.contracts.seals import OutcomesSealed
from refundry.rules.days import day_of

_MOST_GAPS_NAMED = 20


class JournalLine(Record):
    """Sums the month's entries of one kind between two accounts."""

    kind: EntryKind
    debit: LedgerAccount
    credit: LedgerAccount
    count: int
    minor: int


class AccountBalance(Record):
    """Holds one account's month, in minor units. A debit balance is positive."""

    opening: int
    debits: int
    credits: int
    closing: int


class Journal(Record):
    """Holds one month's books for one shop, gateway and currency."""

    month: str
    shop: str
    gateway: str
    currency: str
    lines: tuple[JournalLine, ...]
    accounts: dict[LedgerAccount, AccountBalance]
    opening_pending: int
    closing_pending: int
    store_credit: int = Field(description="Granted in the month.")
    dispute_fees: int = Field(description="Charged in the month, less any returned.")
    sealed: bool = Field(description="A seal shows that the records reach the month's end.")
    missing_entries: tuple[str, ...] = Field(description="Some that others follow. None is good.")


class _ArchivedEntry(NamedTuple):
    subject: str
    id: str
    follows: str | None
    at: float
    kind: EntryKind
    debit: LedgerAccount
    credit: LedgerAccount
    currency: str
    minor: int


@dataclass
class _JournalTotals:
    """Adds up the entries of one journal."""

    opening: Counter[LedgerAccount] = field(default_factory=Counter)
    counts: Counter[tuple[EntryKind, LedgerAccount, LedgerAccount]] = field(default_factory=Counter)
    totals: Counter[tuple[EntryKind, LedgerAccount, LedgerAccount]] = field(default_factory=Counter)
    missing: list[str] = field(default_factory=list)

    def add(self, entry: _ArchivedEntry, *, in_month: bool) -> None:
        if in_month:
            self.counts[entry.kind, entry.debit, entry.credit] += 1
            self.totals[entry.kind, entry.debit, entry.credit] += entry.minor
        else:
            self.opening[entry.debit] += entry.minor
            self.opening[entry.credit] -= entry.minor


def close(archive: Archive, month: Month, shop: str | None = None) -> Iterator[Journal]:
    """Yields the month's journals, of one shop or of all."""
    booked = {name for (name,) in archive.sql.execute("SELECT DISTINCT shop FROM entries")}
    for name in archive.shops(shop) if shop else sorted(booked):
        _, seal = next(archive.newest_first(OutcomesSealed, name), (None, None))
        sealed = seal is not None and seal.day >= month.last_day
        journals = _totals_by_journal(archive, name, month) if name in booked else {}
        for (gateway, currency), totals in sorted(journals.items()):
            yield _journal(totals, month, name, gateway, currency, sealed=sealed)


def _totals_by_journal(
    archive: Archive, shop: str, month: Month
) -> dict[tuple[str, str], _JournalTotals]:
    policies = list(archive.newest_first(PolicyAdopted, shop))[::-1]
    if not policies:
        raise BadInput(f"the records hold no policy of {shop}, which names its gateway")
    adopted_at = [at.timestamp() for at, _ in policies]

    def in_force(at: float) -> PolicyAdopted:
        return policies[max(0, bisect_right(adopted_at, at) - 1)][1]

    def day(entry: _ArchivedEntry) -> date:
        return day_of(utc_time(entry.at), in_force(entry.at).time_zone)

    rows = archive.sql.execute(
        "SELECT subject, id, follows, at, kind, debit, credit, currency, minor FROM entries "
        "WHERE shop = ? ORDER BY subject",
        (shop,),
    )
    journals = defaultdict[tuple[str, str], _JournalTotals](_JournalTotals)
    for _, group in groupby(map(_ArchivedEntry._make, rows), lambda entry: entry.subject):
        entries = list(group)
        # What was reserved with one gateway is settled with it, whatever the shop has moved to.
        gateway = in_force(min(entry.at for entry in entries)).gateway
        known = {None, *(entry.id for entry in entries)}
        for entry in entries:
            if (booked_on := day(entry)) <= month.last_day:
                totals = journals[gateway, entry.currency]
                totals.add(entry, in_month=booked_on >= month.first_day)
                if entry.follows not in known and len(totals.missing) < _MOST_GAPS_NAMED:
                    totals.missing.append(str(entry.follows))
    return journals


def _journal(
    totals: _JournalTotals, month: Month, shop: str, gateway: str, currency: str, *, sealed: bool
) -> Journal:
    lines = [
        JournalLine(kind=key[0], debit=key[1], credit=key[2], count=count, minor=totals.totals[key])
        for key, count in totals.counts.items()
    ]
    lines.sort(key=lambda line: (list(EntryKind).index(line.kind), line.debit, line.credit))
    accounts = {}
    for account in LedgerAccount:
        opening = totals.opening[account]
        debited = sum(line.minor for line in lines if line.debit is account)
        credited = sum(line.minor for line in lines if line.credit is account)
        closing = opening + debited - credited
        accounts[account] = AccountBalance(
            opening=opening, debits=debited, credits=credited, closing=closing
        )
    assert sum(balance.closing for balance in accounts.values()) == 0
    credit, fees = accounts[LedgerAccount.STORE_CREDIT], accounts[LedgerAccount.DISPUTE_FEES]
    return Journal(
        month=str(month),
        shop=shop,
        gateway=gateway,
        currency=currency,
        lines=tuple(lines),
        accounts=accounts,
        opening_pending=-accounts[LedgerAccount.REFUNDS_PENDING].opening,
        closing_pending=-accounts[LedgerAccount.REFUNDS_PENDING].closing,
        store_credit=credit.credits - credit.debits,
        dispute_fees=fees.debits - fees.credits,
        sealed=sealed,
        missing_entries=tuple(totals.missing),
    )
