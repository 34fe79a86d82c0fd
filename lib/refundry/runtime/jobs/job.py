"""A job in hand, and the transactions that commit only under its lease."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import asyncpg

from refundry.runtime.db.batching import Batcher
from refundry.runtime.db.database import Database, Transaction
from refundry.runtime.db.writes import Write
from refundry.runtime.telemetry.tracing import continuing, traceparent

T = TypeVar("T")

# After one of these, nobody knows whether the transaction was committed.
_CONNECTION_LOST = (
    OSError,
    asyncpg.InterfaceError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
)


class LeaseLost(Exception):
    """Another replica has this job now."""


_STILL_OURS = "id = ANY ($1::bigint[]) AND attempts = ($2::int[])[array_position($1, id)]"
_FINISH = Write(f"DELETE FROM work WHERE {_STILL_OURS}", or_else=LeaseLost)  # noqa: S608
# It renews too: the workers' renewal skips a locked row, as a job of many transactions often is.
_HOLD_ON = Write(
    f"""
    UPDATE work SET due_at = clock_timestamp() + ($3::interval[])[array_position($1::bigint[], id)]
    WHERE {_STILL_OURS}
    """,  # noqa: S608
    or_else=LeaseLost,
)


@dataclass(eq=False)
class Job:
    database: Database
    lease: timedelta
    id: int
    queue: str
    key: str
    payload: str
    attempts: int
    age: timedelta
    traceparent: str | None = None
    finished: bool = False
    group: "GroupCommit | None" = None

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        """Commits only if the lease is still ours. Call `finish` inside it to end the job too."""
        try:
            async with self.database.transaction() as transaction:
                yield transaction
                self.require_lease(transaction)
        except BaseException:
            self.finished = False
            raise

    async def commit(
        self, change: Callable[[Transaction], Awaitable[T]], about: object = None
    ) -> T:
        """The same, but the transaction may be shared with other jobs of the queue.

        If one of them fails, each is run again alone. So `change` must have no effect outside the
        transaction. `about` is what the changes before it may read ahead for.
        """
        group = self.group or GroupCommit(self.database)
        result: T = await group.ask(_Member(self, change, about, traceparent()))
        return result

    def finish(self) -> None:
        self.finished = True

    def require_lease(self, transaction: Transaction) -> None:
        # A replica that was stalled can hold two attempts at one job. Each is checked.
        attempt = self.id, self.attempts
        if self.finished:
            transaction.write(_FINISH, attempt, *attempt)
        else:
            transaction.write(_HOLD_ON, attempt, *attempt, self.lease)


@dataclass(frozen=True)
class _Member:
    job: Job
    change: Callable[[Transaction], Awaitable[Any]]
    about: object
    traceparent: str | None


class GroupCommit(Batcher[_Member, Any]):
    def __init__(self, database: Database) -> None:
        # The queue's jobs that this replica is running.
        self.jobs: set[Job] = set()
        super().__init__(self._commit, company=self._unfinished)
        self._database = database

    def _unfinished(self) -> int:
        return sum(not job.finished for job in self.jobs)

    async def _commit(self, members: list[_Member]) -> list[Any]:
        results = []
        try:
            async with self._database.transaction() as transaction:
                transaction.to_come.extend(member.about for member in members)
                for member in members:
                    transaction.to_come.popleft()
                    with continuing(member.traceparent):
                        results.append(await member.change(transaction))
                for member in members:
                    member.job.require_lease(transaction)
        except Exception as error:
            for member in members:
                member.job.finished = False
            if len(members) == 1 or isinstance(error, _CONNECTION_LOST):
                return [error] * len(members)
            return [(await self._commit([member]))[0] for member in members]
        return results
