"""Carries committed events to Kafka, in order for each key, and deletes what it acknowledged."""

import asyncio
import contextlib
from collections.abc import Sequence

import asyncpg
from aiokafka import AIOKafkaProducer

from refundry.contracts.topics import MAX_EVENT_BYTES
from refundry.runtime.config.settings import Settings
from refundry.runtime.db.database import Database
from refundry.runtime.jobs.retry import back_off, signalled
from refundry.runtime.messaging.kafka import Access
from refundry.runtime.telemetry.heartbeat import Heartbeat
from refundry.runtime.telemetry.logs import log

_BATCH = 500
_HEADERS = [("content-type", b"application/cloudevents+json")]

# Only the oldest event of a key can be claimed. The next waits until that one is acknowledged and
# deleted, so neither a failed send nor a second replica can change their order.
_DELETE_AND_CLAIM = """
    WITH acknowledged AS (DELETE FROM outbox WHERE id = ANY ($3))
    UPDATE outbox SET leased_until = now() + $1 WHERE id = ANY (ARRAY(
        SELECT id FROM outbox this
        WHERE leased_until <= now() AND id <> ALL ($3) AND NOT EXISTS (
            SELECT FROM outbox earlier
            WHERE (earlier.topic, earlier.key) = (this.topic, this.key) AND earlier.id < this.id
                AND earlier.id <> ALL ($3)
            OFFSET 0
        )
        ORDER BY id LIMIT $2 FOR UPDATE SKIP LOCKED
    ))
    RETURNING id, topic, key, value
"""
_DELETE_AND_RELEASE = """
    WITH acknowledged AS (DELETE FROM outbox WHERE id = ANY ($1))
    UPDATE outbox SET leased_until = '-infinity' WHERE id = ANY ($2)
"""


class OutboxRelay:
    def __init__(
        self, settings: Settings, database: Database, access: Access, heartbeat: Heartbeat
    ) -> None:
        self._access, self._heartbeat = access, heartbeat
        self._settings = settings
        self._database = database
        self._producer: AIOKafkaProducer | None = None

    async def run(self) -> None:
        """Each commit wakes it. The sweep is for rows that a dead replica left behind."""
        timing, waiting = self._settings.timing, self._database.events_waiting
        failures = 0
        try:
            while True:
                self._heartbeat.beat("outbox")
                try:
                    await self.drain()
                except Exception as error:
                    failures += 1
                    log.warning("outbox_delayed", exc_info=error, failures=failures)
                    await self._disconnect()
                    await asyncio.sleep(back_off(failures, timing.longest_back_off).total_seconds())
                else:
                    failures = 0
                    await signalled(waiting, timing.sweep)
        finally:
            await self._disconnect()

    async def drain(self) -> None:
        producer = await self._connect()
        pool, lease = self._database.pool, self._settings.timing.lease
        acknowledged: list[int] = []
        while True:
            self._database.events_waiting.clear()
            rows = await pool.fetch(_DELETE_AND_CLAIM, lease, _BATCH, acknowledged)
            if not rows:
                return
            self._heartbeat.beat("outbox")
            acknowledged = []
            try:
                async with asyncio.timeout(lease.total_seconds() * 0.8):
                    await self._send(producer, rows, acknowledged)
            except BaseException:
                unsent = list({row["id"] for row in rows} - set(acknowledged))
                await pool.execute(_DELETE_AND_RELEASE, acknowledged, unsent)
                raise

    async def _send(
        self, producer: AIOKafkaProducer, rows: Sequence[asyncpg.Record], acknowledged: list[int]
    ) -> None:
        receipts = [
            await producer.send(row["topic"], row["value"], row["key"].encode(), headers=_HEADERS)
            for row in rows
        ]
        results = await asyncio.gather(*receipts, return_exceptions=True)
        errors = [result for result in results if isinstance(result, BaseException)]
        acknowledged += [
            row["id"]
            for row, result in zip(rows, results, strict=True)
            if not isinstance(result, BaseException)
        ]
        if errors:
            raise errors[0]

    async def _connect(self) -> AIOKafkaProducer:
        if self._producer is None:
            # Not idempotent: that producer retries for ever, and breaks after a long outage.
            # Duplicates are the inbox's business.
            self._producer = AIOKafkaProducer(
                **self._access,
                acks="all",
                enable_idempotence=False,
                max_request_size=MAX_EVENT_BYTES,
                request_timeout_ms=10_000,
            )
            await self._producer.start()
        return self._producer

    async def _disconnect(self) -> None:
        producer, self._producer = self._producer, None
        if producer is not None:
            with contextlib.suppress(Exception):
                await asyncio.wait_for(producer.stop(), 2)
