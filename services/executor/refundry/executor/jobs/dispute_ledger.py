"""Keeps the ledger in step with what the provider has done with a dispute's money."""

from collections import Counter
from collections.abc import Mapping

from refundry.connectors.backend import Inconclusive
from refundry.connectors.disputes import SETTLES_WITHIN, Disputes
from refundry.connectors.http import Unavailable
from refundry.contracts.disputes import DisputeBooked, DisputeRecord, DisputeStatus
from refundry.contracts.ids import dispute_case_id
from refundry.contracts.money import Money
from refundry.contracts.payouts import EntryKind, LedgerAccount, LedgerEntry
from refundry.contracts.reconciliation import Break, BreakKind, Period
from refundry.executor.store.breaks import a_break
from refundry.runtime.db.database import Transaction
from refundry.runtime.jobs.retry import RetryLater
from refundry.runtime.jobs.workers import Job

Balances = Mapping[tuple[LedgerAccount, str], int]

# A passing failure is no break. After this many tries, it is not taken to be passing.
_PATIENT_ATTEMPTS = 6


def balances_of(dispute: DisputeRecord | None) -> Balances:
    """What is held back is only at stake until the dispute is lost."""
    if dispute is None:
        return {}
    held = (
        LedgerAccount.DISPUTE_LOSSES
        if dispute.status is DisputeStatus.LOST
        else LedgerAccount.DISPUTED
    )
    amounts = {held: dispute.withdrawn, LedgerAccount.DISPUTE_FEES: dispute.fees}
    return {
        (account, amount.currency): amount.minor for account, amount in amounts.items() if amount
    }


def entries_between(
    before: DisputeRecord | None, after: DisputeRecord, count: int
) -> list[LedgerEntry]:
    """`count` entries have been made for it so far."""
    old, new, entries = balances_of(before), balances_of(after), list[LedgerEntry]()
    for account, currency in sorted(old.keys() | new.keys()):
        if change := new.get((account, currency), 0) - old.get((account, currency), 0):
            number = count + len(entries)
            entries.append(
                LedgerEntry(
                    id=f"{after.id}/{number + 1}",
                    kind=EntryKind.DISPUTE,
                    refund_key=after.id,
                    payment_id=after.payment_id,
                    debit=account if change > 0 else LedgerAccount.PROVIDER,
                    credit=LedgerAccount.PROVIDER if change > 0 else account,
                    amount=Money(minor=abs(change), currency=currency),
                    follows=f"{after.id}/{number}" if number else None,
                )
            )
    return entries


def flaw_in(dispute: DisputeRecord | None, booked: Balances) -> BreakKind | None:
    """`dispute` is None if it, or its money, could not be read."""
    if dispute is None:
        return BreakKind.DISPUTE_MONEY_UNREAD
    lost = dispute.status is DisputeStatus.LOST and not dispute.inquiry
    if booked != balances_of(dispute) or (lost and not dispute.withdrawn):
        return BreakKind.DISPUTE_MISBOOKED
    return None


class DisputeBooks:
    def __init__(self, shop: str, provider: Disputes | None) -> None:
        self._shop, self._provider = shop, provider

    async def follow(self, job: Job) -> None:
        dispute = await self._read(job.key)
        if dispute is None and job.attempts < _PATIENT_ATTEMPTS:
            raise RetryLater("the dispute's money could not be read")
        async with job.transaction() as transaction:
            await self._settle(transaction, job.key, dispute)
            job.finish()

    async def reconcile(self, job: Job, period: Period) -> list[Break]:
        """Checks the entries of each dispute whose money may have moved since the period began."""
        rows = await job.database.pool.fetch(
            "SELECT id, record ->> 'order', in_doubt FROM disputes WHERE shop = $1 "
            "AND (changed_at >= $2 OR in_doubt "
            "OR record ->> 'status' NOT IN ('won', 'lost', 'closed'))",
            *(self._shop, period.start - SETTLES_WITHIN),
        )
        found = []
        for dispute_id, order, in_doubt in rows:
            dispute = await self._read(dispute_id)
            if dispute is None and not in_doubt and job.attempts < _PATIENT_ATTEMPTS:
                raise RetryLater("a dispute's money could not be read")
            async with job.transaction() as transaction:
                # News that has yet to reach us is no break: it is booked now.
                if flaw := await self._settle(transaction, dispute_id, dispute):
                    found.append(a_break(flaw, dispute_id, order=order))
        return found

    async def _read(self, dispute_id: str) -> DisputeRecord | None:
        """None unless all its movements are known. Booking them as nothing would undo entries."""
        if self._provider is None:
            return None
        try:
            file = await self._provider.read(dispute_id, with_money=True)
        except (Unavailable, Inconclusive):
            return None
        return file.record if file and "movements" not in file.record.unread else None

    async def _settle(
        self, transaction: Transaction, dispute_id: str, dispute: DisputeRecord | None
    ) -> BreakKind | None:
        if dispute:
            await self._book(transaction, dispute)
        flaw = flaw_in(dispute, await self._booked(transaction, dispute_id))
        await transaction.sql.execute(
            "INSERT INTO disputes (shop, id, in_doubt) VALUES ($1, $2, $3) "
            "ON CONFLICT (shop, id) DO UPDATE SET in_doubt = $3",
            *(self._shop, dispute_id, flaw is not None),
        )
        return flaw

    async def _booked(self, transaction: Transaction, dispute_id: str) -> Balances:
        totals = Counter[tuple[LedgerAccount, str]]()
        entries = await transaction.sql.fetch(
            "SELECT debit, credit, currency, minor FROM dispute_ledger "
            "WHERE shop = $1 AND dispute_id = $2",
            *(self._shop, dispute_id),
        )
        for debit, credit, currency, minor in entries:
            totals[LedgerAccount(debit), currency] += minor
            totals[LedgerAccount(credit), currency] -= minor
        return {
            key: minor
            for key, minor in totals.items()
            if minor and key[0] is not LedgerAccount.PROVIDER
        }

    async def _book(self, transaction: Transaction, dispute: DisputeRecord) -> None:
        sql, shop = transaction.sql, self._shop
        (row,) = await sql.fetch(
            "INSERT INTO disputes VALUES ($1, $2) ON CONFLICT (shop, id) DO UPDATE SET id = $2 "
            "RETURNING record, entries",
            *(shop, dispute.id),
        )
        before = DisputeRecord.model_validate_json(row["record"]) if row["record"] else None
        if before == dispute:
            return
        entries = entries_between(before, dispute, row["entries"])
        await sql.execute(
            "UPDATE disputes SET record = $3, entries = entries + $4, changed_at = now() "
            "WHERE shop = $1 AND id = $2",
            *(shop, dispute.id, dispute.model_dump_json(), len(entries)),
        )
        await (await transaction.connection()).executemany(
            "INSERT INTO dispute_ledger VALUES ($1, $2, $3, $4, $5, $6, $7)",
            [
                (shop, e.id, dispute.id, e.debit, e.credit, e.amount.currency, e.amount.minor)
                for e in entries
            ],
        )
        if entries:
            case_id = dispute_case_id(shop, dispute.id)
            transaction.publish(
                shop, DisputeBooked(case_id=case_id, dispute=dispute, entries=tuple(entries))
            )
