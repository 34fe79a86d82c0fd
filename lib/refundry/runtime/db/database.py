"""A service's own schema: its connections, and the transactions on them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Self

import asyncpg

from refundry.contracts.signatures import SigningKey
from refundry.contracts.topics import ServiceName
from refundry.runtime.audit_log import signing
from refundry.runtime.config.settings import Settings
from refundry.runtime.db.batching import Batcher
from refundry.runtime.db.sql import Connection, Pool, Sql
from refundry.runtime.db.transaction import Transaction, now
from refundry.runtime.telemetry.tracing import traceparent

__all__ = ["DATABASE_ERRORS", "Connection", "Database", "Pool", "Sql", "Transaction", "now"]

DATABASE_ERRORS = (asyncpg.PostgresError, asyncpg.InterfaceError, OSError)

# Nearly every statement looks rows up by a key, so one plan serves it whatever its values. But a
# plan that was made for an empty table can be poor once a rush has filled it, so none is kept long.
_PLANNING = {
    "plan_cache_mode": "force_generic_plan",
    "enable_seqscan": "off",
    "max_parallel_workers_per_gather": "0",
    "jit": "off",
}
_PLAN_KEPT_S = 10

_NUDGE = """
    INSERT INTO work (queue, key, traceparent)
    SELECT * FROM unnest($1::text[], $2::text[], $3::text[]) AS asked (queue, key, traceparent)
    WHERE NOT EXISTS (
        SELECT FROM work WHERE queue = asked.queue AND key = asked.key AND NOT leased OFFSET 0
    )
"""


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
        self._nudges = Batcher(self._nudge_all)

    @classmethod
    async def open(cls, settings: Settings, service: ServiceName) -> Self:
        role, key = settings.role(service), signing.own_key(settings, service)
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
                max_cached_statement_lifetime=_PLAN_KEPT_S,
                reset=_no_session_state,
                server_settings={
                    "search_path": role,
                    # A frozen process must not hold its row locks for longer than its leases.
                    "idle_in_transaction_session_timeout": str(lease_ms),
                    **_PLANNING,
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
        for report in transaction.once_committed:
            report()
        if transaction.events:
            self.events_waiting.set()
        if transaction.jobs:
            self.work_waiting.set()

    async def nudge(self, queue: str, key: str) -> None:
        """Asks for a fresh look at something outside, unless such a look has yet to start."""
        await self._nudges.ask((queue, key, traceparent()))

    async def _nudge_all(self, asked: list[tuple[str, str, str | None]]) -> list[None]:
        distinct = {nudge[:2]: nudge for nudge in asked}.values()
        await self.pool.execute(_NUDGE, *zip(*distinct, strict=True))
        self.work_waiting.set()
        return [None] * len(asked)


async def _no_session_state(_connection: Connection) -> None:
    """Nothing here outlives a transaction, so the pool's reset query would be a wasted trip."""
