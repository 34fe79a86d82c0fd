"""Keeps the ledger in step with what the provider has done with a dispute's money."""

from collections import Counter
from collections.abc import Mapping

from refundry.connectors.backend import Inconclusive
from refundry.connectors.disputes import Disputes
from refundry.contracts.disputes import DisputeBooked, DisputeRecord, DisputeStatus
from refundry.contracts.ids import dispute_case_id
from refundry.contracts.money import Money
from refundry.contracts.payouts import Account, EntryKind, LedgerEntry
from refundry.contracts.reconciliation import Break, BreakKind, Period
from refundry.executor.reconciliation.breaks import a_break
from refundry.runtime.database import Transaction
from refundry.runtime.work import Job

Balances = Mapping[tuple[Account, str], int]


def balances_of(dispute: DisputeRecord | None) -> Balances:
    """What is held back is only at stake until the dispute is lost."""
    if dispute is None:
        return {}
    held = Account.DISPUTE_LOSSES if dispute.status is DisputeStatus.LOST else Account.DISPUTED
    amounts = {held: dispute.withdrawn, Account.DISPUTE_FEES: dispute.fees}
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
                    debit=account if change > 0 else Account.PROVIDER,
                    credit=Account.PROVIDER if change > 0 else account,
                    amount=Money(minor=abs(change), currency=currency),
                    follows=f"{after.id}/{number}" if number else None,
                )
            )
    return entries


class DisputeBooks:
    def __init__(self, shop: str, provider: Disputes | None) -> None:
        self._shop, self._provider = shop, provider

    async def follow(self, job: Job) -> None:
        if dispute := await self._read(job.key):
            async with job.transaction() as transaction:
                await self._book(transaction, dispute)
                job.finish()

    async def reconcile(self, job: Job, period: Period) -> list[Break]:
        """Checks the entries of each dispute that was open, or changed, since the period began."""
        rows = await job.database.pool.fetch(
            "SELECT id, record FROM disputes WHERE shop = $1 AND (changed_at >= $2 "
            "OR record ->> 'status' NOT IN ('won', 'lost', 'closed'))",
            *(self._shop, period.start),
        )
        found = []
        for row in rows:
            dispute = await self._read(row["id"])
            async with job.transaction() as transaction:
                # News that has yet to reach us is no break: it is booked now.
                if dispute:
                    await self._book(transaction, dispute)
                if dispute is None or await self._booked(transaction, dispute.id) != balances_of(
                    dispute
                ):
                    known = dispute or DisputeRecord.model_validate_json(row["record"])
                    found.append(a_break(BreakKind.DISPUTE_MISBOOKED, known.id, order=known.order))
        return found

    async def _read(self, dispute_id: str) -> DisputeRecord | None:
        try:
            file = await self._provider.read(dispute_id) if self._provider else None
        except Inconclusive:
            return None
        return file.record if file else None

    async def _booked(self, transaction: Transaction, dispute_id: str) -> Balances:
        totals = Counter[tuple[Account, str]]()
        entries = await transaction.sql.fetch(
            "SELECT debit, credit, currency, minor FROM dispute_ledger "
            "WHERE shop = $1 AND dispute_id = $2",
            *(self._shop, dispute_id),
        )
        for debit, credit, currency, minor in entries:
            totals[Account(debit), currency] += minor
            totals[Account(credit), currency] -= minor
        return {
            key: minor for key, minor in totals.items() if minor and key[0] is not Account.PROVIDER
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
        await sql.executemany(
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
