"""State, events and further work, which commit together or not at all.

One transaction serves a batch of events or jobs, one after another. To spare round trips it reads
ahead for those to come (`recall`) and holds writes back (`write`). Neither can be seen from `sql`:
a statement sent there first makes the held writes, and drops all that was read ahead.
"""

from collections import deque
from collections.abc import Awaitable, Callable, Hashable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any, TypeVar

import asyncpg

from refundry.contracts.envelope import Event, Payload, wrap
from refundry.contracts.signatures import SigningKey
from refundry.contracts.topics import ServiceName
from refundry.runtime.audit_log import signing
from refundry.runtime.db.sql import Connection, Sql
from refundry.runtime.db.writes import HeldWrites, Write
from refundry.runtime.telemetry.logs import log
from refundry.runtime.telemetry.tracing import traceparent

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")
T = TypeVar("T")
# Gives a value for each of the keys.
Reader = Callable[[Sql, Sequence[K]], Awaitable[Mapping[K, V]]]

_TIMERS = "unnest($1::text[], $2::text[], $3::timestamptz[]) AS timer (queue, key, at)"
_CANCEL_TIMERS = Write(f"""
    DELETE FROM work WHERE id = ANY (ARRAY(
        SELECT unnest(ARRAY(
            SELECT id FROM work WHERE queue = timer.queue AND key = timer.key AND attempts = 0
                AND (NOT is_timer OR timer.at IS NULL)
        )) FROM {_TIMERS}
    )) AND attempts = 0
""")  # noqa: S608
_SET_TIMERS = Write(f"""
    INSERT INTO work (queue, key, is_timer, due_at, first_due_at)
    SELECT queue, key, true, at, at FROM {_TIMERS} WHERE at IS NOT NULL
    ON CONFLICT (queue, key) WHERE is_timer AND attempts = 0
    DO UPDATE SET due_at = excluded.due_at, first_due_at = excluded.due_at
""")  # noqa: S608
_ENQUEUE = Write("""
    INSERT INTO work (queue, key, payload, traceparent)
    SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[])
""")
_PUBLISH = Write("""
    INSERT INTO outbox (topic, key, value) SELECT * FROM unnest($1::text[], $2::text[], $3::bytea[])
""")


def now() -> datetime:
    return datetime.now(UTC)


class Transaction:
    def __init__(self, connection: Connection, service: ServiceName) -> None:
        self._connection = connection
        self._service = service
        self._writes = HeldWrites()
        self._recalled: dict[Reader[Any, Any], dict[Any, Any]] = {}
        self.events: list[Event[Any]] = []
        self.jobs: list[tuple[str, str, str, str | None]] = []
        self.once_committed: list[Callable[[], None]] = []
        # What the rest of the batch is about.
        self.to_come: deque[object] = deque()

    @property
    def sql(self) -> Sql:
        return _InOrder(self)

    async def connection(self) -> Connection:
        """For what `sql` cannot do. It is not to be kept past the next `write` or `recall`."""
        await self._writes.make(self._connection)
        self._recalled.clear()
        return self._connection

    async def bulk_connection(self) -> Connection:
        """The same, with the rest of the transaction planned for reading whole tables."""
        connection = await self.connection()
        await connection.execute("SET LOCAL plan_cache_mode = auto; SET LOCAL enable_seqscan = on")
        return connection

    def coming(self, kind: type[T]) -> Iterable[T]:
        return (item for item in self.to_come if isinstance(item, kind))

    def coming_events(self, kind: type[T]) -> Iterable[tuple[str, T]]:
        """Each with its shop."""
        return ((e.shop, e.data) for e in self.coming(Event) if isinstance(e.data, kind))

    async def recall(self, read: Reader[K, V], key: K, also: Iterable[K] = ()) -> V:
        """Reads the key once, together with those that will `also` be asked for.

        Whoever then changes what was read must amend it, or drop it, in `recalled`.
        """
        known = self._recalled.setdefault(read, {})
        if key not in known:
            await self._writes.make(self._connection)
            keys = [one for one in dict.fromkeys((key, *also)) if one not in known]
            known.update(await read(self._connection, keys))
        value: V = known[key]
        return value

    def recalled(self, read: Reader[K, V]) -> dict[K, V]:
        """What `recall` has read, for a writer to keep true."""
        return self._recalled.setdefault(read, {})

    def write(self, write: Write, key: Hashable, *values: object) -> None:
        """Replaces the row that is still held under this key, if there is one."""
        self._writes.add(write, key, values)

    def holds(self, write: Write, key: Hashable) -> bool:
        return self._writes.holds(write, key)

    def publish(self, shop: str, data: Payload) -> None:
        self.events.append(
            wrap(data, shop=shop, service=self._service, time=now(), trace=traceparent())
        )

    def log(self, event: str, **about: object) -> None:
        self.once_committed.append(partial(log.info, event, **about))

    def enqueue(self, queue: str, key: str, payload: str = "") -> None:
        """Adds a job behind any others with this key."""
        self.jobs.append((queue, key, payload, traceparent()))

    async def is_queued(self, queue: str, key: str, also: Iterable[str] = ()) -> bool:
        if any(job[:2] == (queue, key) for job in self.jobs):
            return True
        return await self.recall(_are_queued, (queue, key), ((queue, other) for other in also))

    async def set_timer(self, queue: str, key: str, at: datetime | None) -> None:
        """Replaces this key's timer. One that is already running is left to finish."""
        self.recalled(_are_queued).clear()
        for write in (_CANCEL_TIMERS, _SET_TIMERS):
            self.write(write, (queue, key), queue, key, at)

    async def flush(self, namespace: str, key: SigningKey | None) -> None:
        values = await signing.written(self._connection, self._writes, key, self.events)
        for place, (event, value) in enumerate(zip(self.events, values, strict=True)):
            topic, data = event.data.topic.address(namespace), event.data
            self.write(_PUBLISH, place, topic, data.partition_key(event.shop), value)
        for place, job in enumerate(self.jobs):
            self.write(_ENQUEUE, place, *job)
        await self._writes.make(self._connection)


class _InOrder:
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


async def _are_queued(sql: Sql, keys: Sequence[tuple[str, str]]) -> dict[tuple[str, str], bool]:
    rows = await sql.fetch(
        """
        SELECT queue, key, EXISTS (
            SELECT FROM work WHERE queue = asked.queue AND key = asked.key OFFSET 0
        ) FROM unnest($1::text[], $2::text[]) AS asked (queue, key)
        """,
        *zip(*keys, strict=True),
    )
    return {(queue, key): queued for queue, key, queued in rows}
