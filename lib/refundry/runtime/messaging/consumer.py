"""Feeds the inbox from Kafka, through FastStream. Every option that could lose a record is set."""

import asyncio
import contextlib
import dataclasses
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError
from faststream import AckPolicy
from faststream.kafka import KafkaBroker
from faststream.message import AckStatus, StreamMessage
from faststream.security import BaseSecurity, SASLPlaintext, SASLScram256, SASLScram512

from refundry.contracts.topics import ServiceName
from refundry.runtime.config.settings import Settings
from refundry.runtime.db.database import DATABASE_ERRORS
from refundry.runtime.jobs.retry import RetryLater, back_off
from refundry.runtime.messaging.inbox import Inbox
from refundry.runtime.messaging.kafka import Access, access
from refundry.runtime.messaging.lag import Lag, Offsets
from refundry.runtime.telemetry.heartbeat import Heartbeat
from refundry.runtime.telemetry.logs import log

Records = tuple[ConsumerRecord, ...]

_BATCH = 200
# FastStream sleeps for as long again after a poll that found nothing. So no poll ever gives up.
_POLL_MS = 10 * 365 * 24 * 3600 * 1000
# Once records have lain unread for this long, aiokafka waits on the other partitions alone.
_UNREAD_MS = 2000
# Kafka's offsets only say where to resume. What is read again after a crash, the inbox drops.
_COMMIT_EVERY_S = 1
_STALL_CHECK_S = 20
_MECHANISMS: dict[str, Callable[..., BaseSecurity]] = {
    "PLAIN": SASLPlaintext,
    "SCRAM-SHA-256": SASLScram256,
    "SCRAM-SHA-512": SASLScram512,
}


class Consumer:
    def __init__(
        self,
        settings: Settings,
        service: ServiceName,
        topics: Sequence[str],
        inbox: Inbox,
        lag: Lag,
        heartbeat: Heartbeat,
    ) -> None:
        self._security = _security(access(settings, service))
        self._beat = partial(heartbeat.beat, "consumer")
        self._settings = settings
        self._group = f"{settings.namespace}.{service}"
        self._topics = topics
        self._inbox = inbox
        self._lag = lag
        self._failures = 0
        self._batches_seen = 0
        self._taken_in: Offsets = {}
        self.connected = False

    async def run(self) -> None:
        """Connects, and connects afresh whenever Kafka was away or the client has stalled."""
        failures = 0
        self._beat()
        while True:
            broker, client = self._subscribe()
            try:
                await broker.start()
                self.connected, failures = True, 0
                async with asyncio.TaskGroup() as tasks:
                    committing = tasks.create_task(self._keep_committing(client()))
                    await self._until_stalled(client())
                    committing.cancel()
                log.warning("consumer_stalled")
            except Exception as error:
                failures += 1
                self._beat()
                log.warning("kafka_unreachable", exc_info=error, topics=self._topics)
            finally:
                self.connected = False
                with contextlib.suppress(Exception):
                    await asyncio.wait_for(self._commit(client()), 1)
                with contextlib.suppress(Exception):
                    await asyncio.wait_for(broker.stop(), 10)
            await self._pause_after(failures)

    def _subscribe(self) -> tuple[KafkaBroker, Callable[[], AIOKafkaConsumer]]:
        session_ms = int(self._settings.kafka.session_timeout.total_seconds() * 1000)
        broker = KafkaBroker(
            self._settings.kafka.brokers.split(","),
            security=self._security,
            client_id=self._group,
            consumer_only=True,
            allow_auto_create_topics=False,
            graceful_timeout=5,
            logger=None,
            apply_types=False,
            serializer=None,
        )
        subscriber = broker.subscriber(
            *self._topics,
            group_id=self._group,
            batch=True,
            max_records=_BATCH,
            batch_timeout_ms=_POLL_MS,
            consumer_timeout_ms=_UNREAD_MS,
            ack_policy=AckPolicy.NACK_ON_ERROR,
            auto_offset_reset="earliest",
            no_reply=True,
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=session_ms // 6,
            parser=_parse_without_headers,
            decoder=_undecoded,
        )
        subscriber(self._handle)
        return broker, lambda: subscriber.consumer

    async def _handle(self, message: StreamMessage[Records]) -> None:
        records = message.raw_message
        self._batches_seen += 1
        try:
            await self._inbox.take(records)
        except Exception as error:
            # Raising rewinds the batch, and FastStream would fetch it again without a pause.
            self._failures += 1
            log.warning("batch_rolled_back", exc_info=error, failures=self._failures)
            await self._pause_after(self._failures)
            raise
        finally:
            self._beat()
        self._failures = 0
        # FastStream would otherwise keep the next batch waiting while it commits this one.
        message.committed = AckStatus.ACKED
        # Its message is in a reference cycle, and would hold the records until a full collection.
        message.raw_message, message.body = (), b""
        self._taken_in |= {TopicPartition(r.topic, r.partition): r.offset + 1 for r in records}

    async def _keep_committing(self, client: AIOKafkaConsumer) -> None:
        while True:
            await asyncio.sleep(_COMMIT_EVERY_S)
            await self._commit(client)

    async def _commit(self, client: AIOKafkaConsumer) -> None:
        taken_in, self._taken_in = self._taken_in, {}
        if due := {p: offset for p, offset in taken_in.items() if p in client.assignment()}:
            # A rebalance can refuse it, and the partition's next owner then reads a little again.
            with contextlib.suppress(KafkaError):
                await client.commit(due)

    async def _until_stalled(self, client: AIOKafkaConsumer) -> None:
        """aiokafka can fall silent after a broker restarts: records wait, and no batch comes."""
        was_behind: Offsets = {}
        while True:
            seen = self._batches_seen
            await asyncio.sleep(_STALL_CHECK_S)
            try:
                behind = await self._lag.behind(await self._lag.ends())
            except (RetryLater, *DATABASE_ERRORS):
                behind = {}
            mine = client.assignment() or behind
            stuck = any(p in mine and was_behind.get(p) == offset for p, offset in behind.items())
            if stuck and seen == self._batches_seen:
                return
            if not any(partition in mine for partition in behind):
                self._beat()
            was_behind = behind

    async def _pause_after(self, failures: int) -> None:
        delay = back_off(max(failures, 1), self._settings.timing.longest_back_off)
        await asyncio.sleep(delay.total_seconds())


def _security(options: Access) -> BaseSecurity:
    context = options.get("ssl_context")
    tls: dict[str, Any] = {"ssl_context": context, "use_ssl": context is not None}
    if "sasl_mechanism" not in options:
        return BaseSecurity(**tls)
    login = options["sasl_plain_username"], options["sasl_plain_password"]
    return _MECHANISMS[options["sasl_mechanism"]](*login, **tls)


async def _parse_without_headers(
    records: Records, stock_parser: Callable[[Records], Awaitable[StreamMessage[Any]]]
) -> StreamMessage[Any]:
    """One null or non-UTF-8 header makes the stock parser raise, which drops the whole batch."""
    return await stock_parser(tuple(dataclasses.replace(record, headers=()) for record in records))


async def _undecoded(message: StreamMessage[Any]) -> Any:
    """The inbox validates each record by itself, so that a bad one spoils no other."""
    return message
