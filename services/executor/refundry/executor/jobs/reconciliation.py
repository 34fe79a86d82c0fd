"""Runs one shop's reconciliations: gathers the sides, compares them, and records the result."""

from collections.abc import Awaitable, Callable
from datetime import timedelta

from refundry.connectors.backend import Backend, Inconclusive, as_reported
from refundry.connectors.http import Unavailable
from refundry.contracts.operations import BooksAnswered
from refundry.contracts.reconciliation import (
    Break,
    BreakKind,
    Period,
    Reconciled,
    ReconciliationOrdered,
    RunFailure,
)
from refundry.executor.domain.comparison import Fine
from refundry.executor.store import breaks, sides
from refundry.executor.store.findings import (
    MOST_NEW_BREAKS,
    Examiner,
    Findings,
    TooManyBreaks,
)
from refundry.runtime.config.settings import Reconciling
from refundry.runtime.db.database import Database, Transaction, now
from refundry.runtime.jobs.retry import RetryLater
from refundry.runtime.jobs.workers import Job, Queue
from refundry.runtime.telemetry.logs import log

# An operator is waiting for these, so a provider that is down is reported soon.
_ATTEMPTS_ON_DEMAND = 5
_CLOCK_SKEW = timedelta(minutes=5)


class Reconciler:
    def __init__(
        self,
        shop: str,
        terms: Reconciling,
        backend: Backend,
        watching: str,
        check_disputes: Callable[[Job, Period], Awaitable[list[Break]]],
    ) -> None:
        self._check_disputes = check_disputes
        self._shop, self._terms, self._backend, self._watching = shop, terms, backend, watching
        self.queue = Queue(f"reconcile:{shop}", self._reconcile)

    async def accept(self, transaction: Transaction, run: ReconciliationOrdered) -> None:
        done = "SELECT true FROM reconciliations WHERE shop = $1 AND run_id = $2"
        if not await transaction.sql.fetchval(done, self._shop, run.run_id):
            transaction.enqueue(self.queue.name, run.run_id, run.model_dump_json())

    async def _reconcile(self, job: Job) -> None:
        run = ReconciliationOrdered.model_validate_json(job.payload)
        overdue, listed_at = job.age > self._terms.give_up_after, now()
        try:
            if not await sides.all_here(job.database.pool, run):
                raise RetryLater("some of the run's pages have yet to come")
            if run.source == "provider":
                await self._ask_provider(job.database, run)
            misbooked = (
                await self._check_disputes(job, run.period) if run.source == "provider" else []
            )
            async with job.transaction() as transaction:
                examiner = Examiner(await transaction.bulk_connection(), self._shop, run)
                findings = await examiner.examine(self._terms, listed_at)
                findings.breaks += len(misbooked)
                findings.new_breaks |= {one.id: one for one in misbooked}
                await self._conclude(transaction, run, findings)
                job.finish()
        except (Unavailable, Inconclusive) as error:
            if not (overdue or (run.operator and job.attempts >= _ATTEMPTS_ON_DEMAND)):
                raise RetryLater(error.cause) from None
            await self._abandon(job, run, RunFailure.PROVIDER_UNAVAILABLE)
        except RetryLater:
            if not overdue:
                raise
            await self._abandon(job, run, RunFailure.PAGES_MISSING)
        except TooManyBreaks:
            await self._abandon(job, run, RunFailure.TOO_MANY_BREAKS)

    async def _ask_provider(self, database: Database, run: ReconciliationOrdered) -> None:
        pool = database.pool
        await pool.execute("DELETE FROM reported WHERE run_id = $1", run.run_id)
        wider = Period(start=run.period.start - _CLOCK_SKEW, end=run.period.end + _CLOCK_SKEW)
        async for page in self._backend.refunds_in(wider):
            await sides.add_reported(pool, run.run_id, 0, page)
        # A refund that settled in the period may have been made long before it, and a list can
        # lag. So nothing is called missing until its order has been read too.
        async with database.transaction() as transaction:
            unlisted = await (await transaction.bulk_connection()).fetch(
                """
            SELECT key, body -> 'command' ->> 'order' AS number
            FROM shares JOIN payouts ON payouts.id = payout_id
            WHERE shares.shop = $1 AND status = 'succeeded' AND changed_at >= $3 AND changed_at < $4
                AND NOT EXISTS (SELECT FROM reported r WHERE run_id = $2 AND r.key = shares.key)
            LIMIT $5
            """,
                *(
                    self._shop,
                    run.run_id,
                    run.period.start,
                    run.settled_before,
                    10 * MOST_NEW_BREAKS,
                ),
            )
        for key, number in unlisted:
            try:
                file = await self._backend.order(number)
            except Inconclusive:
                continue
            found = [as_reported(r) for r in file.order.refunds if r.key == key] if file else []
            await sides.add_reported(pool, run.run_id, 0, found)

    async def _conclude(
        self, transaction: Transaction, run: ReconciliationOrdered, findings: Findings
    ) -> None:
        for payout_id in findings.to_read_again:
            await transaction.set_timer(self._watching, payout_id, now())
        new = list(findings.new_breaks.values())
        result = Reconciled(
            **dict(run),
            matched=findings.matched_sums,
            external=findings.external,
            converted=findings.fine[Fine.CONVERTED],
            in_flight=findings.fine[Fine.IN_FLIGHT] + findings.fine[Fine.FAILED_LATELY],
            breaks=findings.breaks,
            new_breaks=await breaks.record(transaction, self._shop, run.run_id, new),
        )
        await self._record(transaction, result)

    async def _abandon(self, job: Job, run: ReconciliationOrdered, failure: RunFailure) -> None:
        async with job.transaction() as transaction:
            # Nobody is waiting for the daily run's answer, so a person must be told.
            told = [] if run.operator else [breaks.a_break(BreakKind.NOT_RECONCILED, run.run_id)]
            new = await breaks.record(transaction, self._shop, run.run_id, told)
            result = Reconciled(**dict(run), failure=failure, breaks=len(told), new_breaks=new)
            await self._record(transaction, result)
            job.finish()

    async def _record(self, transaction: Transaction, result: Reconciled) -> None:
        await transaction.sql.execute(
            "INSERT INTO reconciliations VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
            *(self._shop, result.run_id, result.model_dump_json()),
        )
        await sides.clear(transaction, result.run_id)
        transaction.publish(self._shop, result)
        if result.operator:
            changed = bool(result.new_breaks)
            receipt = BooksAnswered(operation_id=result.run_id, changed=changed, reconciled=result)
            await breaks.answer(transaction, self._shop, receipt)
        log.info("reconciled", shop=self._shop, run=result.run_id, breaks=result.breaks)
