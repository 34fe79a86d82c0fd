"""Collects a step's rows, events and jobs, which commit together or not at all."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any, TypeVar

import asyncpg

from refundry.contracts.envelope import Event, Payload, wrap
from refundry.contracts.signatures import SigningKey
from refundry.contracts.topics import ServiceName
from refundry.runtime.audit_log import signing
from refundry.runtime.audit_log.signing import ChainHead
from refundry.runtime.db.changes import Changes, NewJob, Rows, Timer, write_rows
from refundry.runtime.db.sql import Connection, Sql
from refundry.runtime.telemetry.logs import log
from refundry.runtime.telemetry.tracing import traceparent

R = TypeVar("R", bound=Rows)


def now() -> datetime:
    return datetime.now(UTC)


class Transaction:
    """One step: it loads, works out its changes in memory, and commits them.

    A step that loads through `unlocked` and changes only `rows` takes two round trips, and its
    commit raises Conflict if it was overtaken. A step that needs locks uses `sql`, which begins a
    transaction in PostgreSQL.
    """

    def __init__(
        self, service: ServiceName, unlocked: Sql, begin: Callable[[], Awaitable[Connection]]
    ) -> None:
        self._service, self._unlocked, self._begin = service, unlocked, begin
        self._events: list[Event[Any]] = []
        self.changes = Changes()
        self.begun: Connection | None = None
        # By key, as loaded. Any other chain that the step extends is locked at its commit.
        self.chain_heads: dict[str, ChainHead] = {}
        self.once_committed: list[Callable[[], None]] = []

    @property
    def sql(self) -> Sql:
        """Runs statements inside the transaction. They see its rows, but not its jobs or events."""
        return _Statements(self)

    @property
    def unlocked(self) -> Sql:
        """Runs queries without beginning a transaction in PostgreSQL."""
        return self.sql if self.begun else self._unlocked

    async def connection(self) -> Connection:
        """Returns the transaction's connection, for what `sql` cannot do."""
        self.begun = self.begun or await self._begin()
        rows, self.changes.rows = self.changes.rows, None
        if rows:
            await write_rows(self.begun, rows)
        return self.begun

    async def bulk_connection(self) -> Connection:
        """Returns the connection, with the rest of the transaction planned for whole tables."""
        connection = await self.connection()
        await connection.execute("SET LOCAL plan_cache_mode = auto; SET LOCAL enable_seqscan = on")
        return connection

    def rows(self, kind: type[R]) -> R:
        """Returns the service's own rows that are yet to be written, for the caller to add to."""
        rows = self.changes.rows = self.changes.rows or kind()
        assert isinstance(rows, kind)
        return rows

    def publish(self, shop: str, data: Payload) -> None:
        self._events.append(
            wrap(data, shop=shop, service=self._service, time=now(), trace=traceparent())
        )

    def log(self, event: str, **about: object) -> None:
        """Logs a line once the transaction has been committed."""
        self.once_committed.append(partial(log.info, event, **about))

    def enqueue(
        self,
        queue: str,
        key: str,
        payload: str = "",
        *,
        loaded: object = None,
        unless_waiting: bool = False,
    ) -> None:
        """Adds a job behind any others with this key.

        With `unless_waiting`, none is added if one with this key has yet to start.
        """
        self.changes.jobs.append(NewJob(queue, key, payload, traceparent(), unless_waiting, loaded))

    async def queued(self, jobs: list[tuple[str, str]]) -> set[tuple[str, str]]:
        """Returns those pairs of a queue and a key for which a job or a timer is stored."""
        rows = await self.unlocked.fetch(
            """
            SELECT * FROM unnest($1::text[], $2::text[]) AS asked (queue, key)
            WHERE EXISTS (SELECT FROM work WHERE queue = asked.queue AND key = asked.key OFFSET 0)
            """,
            [queue for queue, _ in jobs],
            [key for _, key in jobs],
        )
        return {(queue, key) for queue, key in rows}

    def set_timer(self, queue: str, key: str, at: datetime | None) -> None:
        """Replaces this key's timer, or cancels it. One that is already running is left to end."""
        self.changes.timers.append(Timer(queue, key, at))

    async def finish(self, namespace: str, key: SigningKey | None) -> Changes:
        """Signs and chains the step's events, and returns all that is to be written."""
        if unknown := signing.chains_of(self._events, known=self.chain_heads):
            self.chain_heads |= await signing.lock_chains(self.sql, unknown)
        self.changes.events, self.changes.links = signing.serialise(
            self._events, namespace, key, self.chain_heads
        )
        return self.changes


class _Statements:
    def __init__(self, transaction: Transaction) -> None:
        self._connection = transaction.connection

    async def execute(self, query: str, /, *values: object) -> str:
        return await (await self._connection()).execute(query, *values)

    async def fetch(self, query: str, /, *values: object) -> list[asyncpg.Record]:
        return await (await self._connection()).fetch(query, *values)

    async def fetchrow(self, query: str, /, *values: object) -> asyncpg.Record | None:
        return await (await self._connection()).fetchrow(query, *values)

    async def fetchval(self, query: str, /, *values: object) -> Any:
        return await (await self._connection()).fetchval(query, *values)
