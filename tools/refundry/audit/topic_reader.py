"""Reads the lasting topics from their start. It joins no group, and so changes nothing in Kafka."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError

from refundry.audit.settings import AuditSettings
from refundry.contracts import topics
from refundry.runtime.messaging.kafka import access, cause_of, partitions_of

# For each "topic/partition", the next offset to read.
Positions = Mapping[str, int]

_TIMEOUT_S = 30


def position_after(record: ConsumerRecord) -> tuple[str, int]:
    return f"{record.topic}/{record.partition}", record.offset + 1


class LastingTopicsReader:
    """Reads every partition of the lasting topics."""

    def __init__(self, consumer: AIOKafkaConsumer, partitions: list[TopicPartition]) -> None:
        self._consumer, self._partitions = consumer, partitions

    async def backlog(self) -> int:
        """Counts the records that have not been read yet."""
        ends = await self._consumer.end_offsets(self._partitions)
        return sum([end - await self._consumer.position(p) for p, end in ends.items()])

    async def batch(self, within_ms: int = 1000) -> list[ConsumerRecord]:
        """Returns the next records, in order for each key. It is empty if none comes in time."""
        found = await self._consumer.getmany(timeout_ms=within_ms, max_records=2000)
        return [record for records in found.values() for record in records]

    async def until_now(self) -> AsyncIterator[list[ConsumerRecord]]:
        """Yields batches up to the present end of each partition.

        Outcomes come first, so that none is read without the decision that came before it.
        """
        for topic in dict.fromkeys(partition.topic for partition in self._partitions):
            ends = await self._consumer.end_offsets(
                [p for p in self._partitions if p.topic == topic]
            )
            for partition, end in ends.items():
                while (left := end - await self._consumer.position(partition)) > 0:
                    found = await self._consumer.getmany(
                        partition, timeout_ms=_TIMEOUT_S * 1000, max_records=min(left, 2000)
                    )
                    if not found:
                        raise TimeoutError
                    yield found[partition]


@asynccontextmanager
async def open_topic_reader(
    settings: AuditSettings, after: Positions | None = None
) -> AsyncIterator[LastingTopicsReader]:
    """Connects to Kafka, to read from the start or from `after`. Raises BadInput if it cannot."""
    if settings.kafka is None:
        advice = "give an exported file, or set REFUNDRY_KAFKA__BROKERS"
        raise settings.mistake("kafka.brokers", f"missing; {advice}")
    options = access(settings, "auditor")
    names = [topic.address(settings.namespace) for topic in (topics.OUTCOMES, topics.DECISIONS)]
    consumer = AIOKafkaConsumer(**options, auto_offset_reset="earliest")
    try:
        async with asyncio.timeout(_TIMEOUT_S):
            partitions = await partitions_of(options, names)
            await consumer.start()
        partitions.sort(key=lambda partition: (names.index(partition.topic), partition.partition))
        consumer.assign(partitions)
        for partition in partitions:
            if offset := (after or {}).get(f"{partition.topic}/{partition.partition}"):
                consumer.seek(partition, offset)
        yield LastingTopicsReader(consumer, partitions)
    except (KafkaError, TimeoutError) as error:
        cause = f"cannot read {' and '.join(names)}: {await cause_of(error, options)}"
        raise settings.mistake("kafka.brokers", cause) from None
    finally:
        # With the broker down, aiokafka lets the cancellation of one of its own tasks escape.
        await asyncio.gather(consumer.stop(), return_exceptions=True)
