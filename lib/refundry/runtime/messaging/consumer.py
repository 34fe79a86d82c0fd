"""Runs a service's FastStream subscribers, each behind the inbox."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError
from faststream import BaseMiddleware
from faststream.kafka import KafkaBroker
from faststream.message import StreamMessage

from refundry.contracts.topics import ServiceName
from refundry.runtime.config.settings import Settings
from refundry.runtime.db.database import DATABASE_ERRORS
from refundry.runtime.jobs.retry import RetryLater, back_off
from refundry.runtime.messaging.batch import Batch
from refundry.runtime.messaging.broker import Records, ServiceRouter, new_broker, undecoded
from refundry.runtime.messaging.inbox import Inbox
from refundry.runtime.messaging.lag import Lag, Offsets
from refundry.runtime.telemetry.heartbeat import Heartbeat
from refundry.runtime.telemetry.logs import log

Subscribe = Callable[[ServiceRouter], None]
_CallSubscriber = Callable[[StreamMessage[Any]], Awaitable[Any]]

# Kafka's offsets only say where to resume, and the inbox drops what is read again after a crash.
# They must never be ahead of PostgreSQL's, which `ack` does not promise: that looks like a restore.
_COMMIT_EVERY_S = 1
_STALL_CHECK_S = 20


class Consumer:
    """Keeps the subscribers connected. A batch is acknowledged only after the inbox has it."""

    def __init__(
        self,
        settings: Settings,
        service: ServiceName,
        subscribe: Subscribe,
        inbox: Inbox,
        lag: Lag,
        heartbeat: Heartbeat,
    ) -> None:
        self._settings, self._service, self._subscribe = settings, service, subscribe
        self._inbox, self._lag = inbox, lag
        self._beat = partial(heartbeat.beat, "consumer")
        # By topic, how many batches have come, and how many of the latest have failed.
        self._batches, self._failures = Counter[str](), Counter[str]()
        self._taken_in: Offsets = {}
        self.connected = False

    async def run(self) -> None:
        """Connects, and connects afresh whenever Kafka was away or the client has stalled."""
        failures = 0
        self._beat()
        while True:
            broker = self._new_broker()
            try:
                await self._start(broker)
                self.connected, failures = True, 0
                async with asyncio.TaskGroup() as tasks:
                    committing = tasks.create_task(self._keep_committing(broker))
                    await self._until_stalled(broker)
                    committing.cancel()
                log.warning("consumer_stalled")
            except Exception as error:
                failures += 1
                self._beat()
                log.warning("kafka_unreachable", exc_info=error)
            finally:
                self.connected = False
                with contextlib.suppress(Exception):
                    await asyncio.wait_for(self._commit(broker), 1)
                stops = (asyncio.wait_for(one.stop(), 10) for one in broker.subscribers)
                await asyncio.gather(*stops, return_exceptions=True)
            await self._pause_after(failures)

    def _new_broker(self) -> KafkaBroker:
        router = ServiceRouter(self._service, self._settings.namespace, self._settings.kafka)
        self._subscribe(router)
        broker = new_broker(self._settings, self._service, consumer_only=True)
        broker.add_middleware(partial(_InboxMiddleware, self._take))
        broker.include_router(router)
        return broker

    async def _start(self, broker: KafkaBroker) -> None:
        """Starts the subscribers together. One by one, each would rebalance the group again."""
        await broker.connect()
        async with asyncio.TaskGroup() as tasks:
            for subscriber in broker.subscribers:
                tasks.create_task(subscriber.start())

    async def _take(self, call: _CallSubscriber, message: StreamMessage[Records]) -> None:
        async def handle(batch: Batch) -> None:
            decoded = StreamMessage(None, batch, correlation_id=message.correlation_id)
            decoded.set_decoder(undecoded)
            await call(decoded)

        records = message.raw_message
        topic = records[0].topic
        self._batches[topic] += 1
        try:
            await self._inbox.take(records, handle)
        except Exception as error:
            self._failures[topic] += 1
            log.warning("batch_rolled_back", exc_info=error, failures=self._failures[topic])
            _rewind(message, records)
            await self._pause_after(self._failures[topic])
        else:
            self._failures[topic] = 0
            self._taken_in |= {TopicPartition(topic, r.partition): r.offset + 1 for r in records}
        self._beat()
        # The message is in a reference cycle, and would hold the records until a full collection.
        message.raw_message, message.body = (), b""

    async def _keep_committing(self, broker: KafkaBroker) -> None:
        while True:
            await asyncio.sleep(_COMMIT_EVERY_S)
            await self._commit(broker)

    async def _commit(self, broker: KafkaBroker) -> None:
        taken_in, self._taken_in = self._taken_in, {}
        for client in _clients(broker):
            if due := {p: offset for p, offset in taken_in.items() if p in client.assignment()}:
                # A rebalance can refuse it. The partition's next owner then reads a little again.
                with contextlib.suppress(KafkaError):
                    await client.commit(due)

    async def _until_stalled(self, broker: KafkaBroker) -> None:
        """Returns if records wait and no batch comes, as can happen after a broker restarts."""
        was_behind: Offsets = {}
        while True:
            seen = self._batches.copy()
            await asyncio.sleep(_STALL_CHECK_S)
            try:
                behind = await self._lag.behind(await self._lag.ends())
            except (RetryLater, *DATABASE_ERRORS):
                behind = {}
            mine = {p for client in _clients(broker) for p in client.assignment()} or behind
            stuck = [p for p, offset in behind.items() if p in mine and was_behind.get(p) == offset]
            if any(seen[p.topic] == self._batches[p.topic] for p in stuck):
                return
            if not any(partition in mine for partition in behind):
                self._beat()
            was_behind = behind

    async def _pause_after(self, failures: int) -> None:
        delay = back_off(max(failures, 1), self._settings.timing.longest_back_off)
        await asyncio.sleep(delay.total_seconds())


class _InboxMiddleware(BaseMiddleware[Any, Any]):
    """Passes each batch of records through the inbox on its way to the subscriber's function."""

    def __init__(
        self, take: Callable[[_CallSubscriber, Any], Awaitable[None]], *args: Any, **options: Any
    ) -> None:
        super().__init__(*args, **options)
        self._take = take

    async def consume_scope(self, call_next: _CallSubscriber, msg: StreamMessage[Any]) -> None:
        await self._take(call_next, msg)


def _clients(broker: KafkaBroker) -> list[AIOKafkaConsumer]:
    return [client for one in broker.subscribers if (client := getattr(one, "consumer", None))]


def _rewind(message: Any, records: Records) -> None:
    """Has the records delivered again, except those of a partition that is no longer ours."""
    client = message.consumer
    for record in reversed(records):
        if (partition := TopicPartition(record.topic, record.partition)) in client.assignment():
            client.seek(partition, record.offset)
