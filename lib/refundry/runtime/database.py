"""A service's own schema. State, events and further work commit together or not at all."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import asyncpg

from refundry.contracts.envelope import Event, Payload, wrap
from refundry.contracts.signatures import SigningKey
from refundry.contracts.topics import ServiceName
from refundry.runtime import notary
from refundry.runtime.settings import Settings
from refundry.runtime.tracing import traceparent

if TYPE_CHECKING:
    from asyncpg.pool import PoolConnectionProxy

Connection: TypeAlias = "asyncpg.Connection[asyncpg.Record] | PoolConnectionProxy[asyncpg.Record]"
Pool: TypeAlias = "asyncpg.Pool[asyncpg.Record]"
Sql: TypeAlias = "Connection | Pool"

DATABASE_ERRORS = (asyncpg.PostgresError, asyncpg.InterfaceError, OSError)


def now() -> datetime:
    return datetime.now(UTC)


class Transaction:
    def __init__(self, sql: Connection, service: ServiceName) -> None:
        self.sql = sql
        self._service = service
        self.events: list[Event[Any]] = []
        self.jobs: list[tuple[str, str, str, str | None]] = []

    def publish(self, shop: str, data: Payload) -> None:
        self.events.append(
            wrap(data, shop=shop, service=self._service, time=now(), trace=traceparent())
        )

    def enqueue(self, queue: str, key: str, payload: str = "") -> None:
        """Adds a job behind any others with this key."""
        self.jobs.append((queue, key, payload, traceparent()))

    async def is_queued(self, queue: str, key: str) -> bool:
        if any(job[:2] == (queue, key) for job in self.jobs):
            return True
        query = "SELECT EXISTS (SELECT FROM work WHERE queue = $1 AND key = $2)"
        return bool(await self.sql.fetchval(query, queue, key))

    async def set_timer(self, queue: str, key: str, at: datetime | None) -> None:
        """Replaces this key's timer. One that is already running is left to finish."""
        await self.sql.execute(
            """
            WITH cancelled AS (
                DELETE FROM work WHERE queue = $1 AND key = $2 AND attempts = 0
                    AND (NOT is_timer OR $3::timestamptz IS NULL)
            )
            INSERT INTO work (queue, key, is_timer, due_at, first_due_at)
            SELECT $1, $2, true, $3, $3 WHERE $3 IS NOT NULL
            ON CONFLICT (queue, key) WHERE is_timer AND attempts = 0
            DO UPDATE SET due_at = $3, first_due_at = $3
            """,
            queue,
            key,
            at,
        )

    async def flush(self, namespace: str, key: SigningKey | None) -> None:
        if self.events:
            values = await notary.written(self.sql, key, self.events)
            await self.sql.executemany(
                "INSERT INTO outbox (topic, key, value) VALUES ($1, $2, $3)",
                [
                    (event.data.topic.address(namespace), event.data.partition_key(event.shop), v)
                    for event, v in zip(self.events, values, strict=True)
                ],
            )
        if self.jobs:
            await self.sql.executemany(
                "INSERT INTO work (queue, key, payload, traceparent) VALUES ($1, $2, $3, $4)",
                self.jobs,
            )


class Database:
    def __init__(
        self, pool: Pool, service: ServiceName, namespace: str, key: SigningKey | None = None
    ) -> None:
        self.pool = pool
        self._key = key
        self._service = service
        self._namespace = namespace
        self.events_waiting = asyncio.Event()
        self.work_waiting = asyncio.Event()

    @classmethod
    async def open(cls, settings: Settings, service: ServiceName) -> Self:
        role, key = settings.role(service), notary.own_key(settings, service)
        lease_ms = int(settings.timing.lease.total_seconds() * 1000)
        try:
            pool = await asyncpg.create_pool(
                settings.postgres.url,
                user=settings.postgres.users.get(service, role),
                password=settings.secret(f"postgres.passwords.{service}"),
                min_size=1,
                max_size=settings.postgres.pool_size,
                timeout=10,
                command_timeout=60,
                reset=_no_session_state,
                server_settings={
                    "search_path": role,
                    # A frozen process must not hold its row locks for longer than its leases.
                    "idle_in_transaction_session_timeout": str(lease_ms),
                },
            )
        except DATABASE_ERRORS as error:
            cause = f"cannot connect as {role}: {error}. Has `refundry migrate` been run?"
            raise settings.mistake("postgres.url", cause) from None
        return cls(pool, service, settings.namespace, key)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        async with self.pool.acquire() as connection, connection.transaction():
            transaction = Transaction(connection, self._service)
            yield transaction
            await transaction.flush(self._namespace, self._key)
        if transaction.events:
            self.events_waiting.set()
        if transaction.jobs:
            self.work_waiting.set()

    async def nudge(self, queue: str, key: str) -> None:
        """Asks for a fresh look at something outside, unless such a look has yet to start."""
        await self.pool.execute(
            """
            INSERT INTO work (queue, key, traceparent) SELECT $1, $2, $3
            WHERE NOT EXISTS (SELECT FROM work WHERE queue = $1 AND key = $2 AND NOT leased)
            """,
            queue,
            key,
            traceparent(),
        )
        self.work_waiting.set()


async def _no_session_state(_connection: Connection) -> None:
    """Nothing here outlives a transaction, so the pool's reset query would be a wasted trip."""
