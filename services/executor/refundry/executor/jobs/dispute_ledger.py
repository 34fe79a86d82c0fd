"""Keeps the ledger in step with what the provider has done with a dispute's money."""

from refundry.contracts.disputes import DisputeBooked, DisputeRecord
from refundry.contracts.ids import dispute_case_id
from refundry.contracts.reconciliation import Break, BreakKind, Period
from refundry.executor.domain.breaks import build_break
from refundry.executor.domain.dispute_entries import break_in, entries_between
from refundry.executor.store import disputes
from refundry.ports.disputes import SETTLES_WITHIN, Disputes
from refundry.ports.errors import Inconclusive, Unavailable
from refundry.runtime.db.database import Transaction
from refundry.runtime.jobs.retry import RetryLater
from refundry.runtime.jobs.workers import Job, Queue

# A passing failure is no break. After this many tries, it is not taken to be passing.
_MOST_ATTEMPTS = 6


def booking_queue(shop: str) -> str:
    return f"dispute:{shop}"


class DisputeLedger:
    """Books one shop's disputes when they change, and checks them at each reconciliation."""

    def __init__(self, shop: str, provider: Disputes | None) -> None:
        self._shop, self._provider = shop, provider
        self.queue = Queue(booking_queue(shop), self._on_change)

    async def _on_change(self, job: Job) -> None:
        dispute = await self._read(job.key)
        if dispute is None and job.attempts < _MOST_ATTEMPTS:
            raise RetryLater("the dispute's money could not be read")
        async with job.transaction() as transaction:
            await self._book_and_check(transaction, job.key, dispute)
            job.finish()

    async def reconcile(self, job: Job, period: Period) -> list[Break]:
        """Checks the entries of each dispute whose money may have moved since the period began."""
        since, found = period.start - SETTLES_WITHIN, []
        for dispute_id, order, in_doubt in await disputes.to_check(
            job.database.pool, self._shop, since
        ):
            dispute = await self._read(dispute_id)
            if dispute is None and not in_doubt and job.attempts < _MOST_ATTEMPTS:
                raise RetryLater("a dispute's money could not be read")
            async with job.transaction() as transaction:
                # News that has yet to reach us is no break: it is booked now.
                if kind := await self._book_and_check(transaction, dispute_id, dispute):
                    found.append(build_break(kind, dispute_id, order=order))
        return found

    async def _read(self, dispute_id: str) -> DisputeRecord | None:
        """Returns the record only with all its movements: booking none would undo entries."""
        if self._provider is None:
            return None
        try:
            file = await self._provider.read(dispute_id, with_money=True)
        except (Unavailable, Inconclusive):
            return None
        return file.record if file and "movements" not in file.record.unread else None

    async def _book_and_check(
        self, transaction: Transaction, dispute_id: str, dispute: DisputeRecord | None
    ) -> BreakKind | None:
        """Books what has changed, and returns what is wrong with the books after that."""
        sql, shop = transaction.sql, self._shop
        if dispute:
            await self._book(transaction, dispute)
        kind = break_in(dispute, await disputes.booked_balances(sql, shop, dispute_id))
        await disputes.set_in_doubt(sql, shop, dispute_id, in_doubt=kind is not None)
        return kind

    async def _book(self, transaction: Transaction, dispute: DisputeRecord) -> None:
        sql, shop = transaction.sql, self._shop
        before, count = await disputes.lock(sql, shop, dispute.id)
        if before == dispute:
            return
        entries = entries_between(before, dispute, count)
        await disputes.save(sql, shop, dispute, entries)
        if entries:
            case_id = dispute_case_id(shop, dispute.id)
            transaction.publish(
                shop, DisputeBooked(case_id=case_id, dispute=dispute, entries=tuple(entries))
            )
