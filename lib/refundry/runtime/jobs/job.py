"""Defines a job that this replica holds, and the steps that commit only under its lease."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from datetime import timedelta

from refundry.runtime.db.changes import HeldJob
from refundry.runtime.db.database import Database, Transaction


@dataclass(eq=False)
class Job:
    """One attempt at a row of the work queue."""

    database: Database
    id: int
    queue: str
    key: str
    payload: str
    attempts: int
    age: timedelta
    traceparent: str | None = None
    # What the step that added the job had in hand, if the job came straight from it. It spares a
    # read, but may be out of date, and no later attempt has it.
    loaded: object = None
    finished: bool = False

    def transaction(self) -> AbstractAsyncContextManager[Transaction]:
        """Runs a step that commits only if the lease is still ours, or raises LeaseLost."""
        return shared_transaction([self])

    def finish(self) -> None:
        """Ends the job with the transaction in which this is called."""
        self.finished = True


@asynccontextmanager
async def shared_transaction(jobs: Sequence[Job]) -> AsyncIterator[Transaction]:
    """Runs one step for several jobs. It commits only if all their leases are still ours."""
    try:
        async with jobs[0].database.transaction() as transaction:
            yield transaction
            transaction.changes.held = [HeldJob(job.id, job.attempts, job.finished) for job in jobs]
    except BaseException:
        for job in jobs:
            job.finished = False
        raise
