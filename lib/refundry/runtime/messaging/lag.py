"""Measures how far a service is behind its topics, by the offsets that it has in PostgreSQL."""

import asyncio
import contextlib
from collections.abc import Sequence

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError

from refundry.runtime.db.batching import Batcher
from refundry.runtime.db.database import Database, Sql
from refundry.runtime.jobs.retry import RetryLater
from refundry.runtime.messaging.kafka import Access, partitions_of

Offsets = dict[TopicPartition, int]
_PATIENCE_S = 5


async def stored_offsets(sql: Sql) -> Offsets:
    """Returns how far each partition has been taken in."""
    rows = await sql.fetch("SELECT topic, partition, next_offset FROM offsets")
    return {TopicPartition(topic, partition): offset for topic, partition, offset in rows}


class Lag:
    """Compares the ends of a service's topics with what it has taken in."""

    def __init__(self, access: Access, database: Database, topics: Sequence[str]) -> None:
        self._access = access
        self._database = database
        self._topics = topics
        self._reader: AIOKafkaConsumer | None = None
        self._partitions: list[TopicPartition] = []
        self._lock = asyncio.Lock()
        self._catching_up = Batcher(self._catch_up)

    async def ends(self) -> Offsets:
        """Returns the end of each partition that holds records, or raises RetryLater."""
        async with self._lock:
            try:
                async with asyncio.timeout(_PATIENCE_S):
                    return await self._read_ends()
            except (KafkaError, TimeoutError) as error:
                await self.close()
                raise RetryLater(f"Kafka did not answer: {type(error).__name__}") from None

    async def behind(self, ends: Offsets) -> Offsets:
        """Returns the stored offset of each partition that has not been taken in up to `ends`."""
        stored = await stored_offsets(self._database.pool)
        return {
            partition: stored.get(partition, 0)
            for partition, end in ends.items()
            if stored.get(partition, 0) < end
        }

    async def require_caught_up(self) -> None:
        """Returns once every record published before this call has had its effect."""
        await self._catching_up.ask(None)

    async def _catch_up(self, asked: list[None]) -> list[None]:
        ends = await self.ends()
        for _ in range(50):
            if not await self.behind(ends):
                return asked
            await asyncio.sleep(0.02)
        raise RetryLater("earlier records have yet to be taken in")

    async def close(self) -> None:
        reader, self._reader = self._reader, None
        if reader is not None:
            with contextlib.suppress(Exception):
                await asyncio.wait_for(reader.stop(), 2)

    async def _read_ends(self) -> Offsets:
        if self._reader is None:
            self._partitions = await partitions_of(self._access, self._topics)
            self._reader = AIOKafkaConsumer(**self._access)
            await self._reader.start()
        starts = await self._reader.beginning_offsets(self._partitions)
        ends: Offsets = await self._reader.end_offsets(self._partitions)
        return {partition: end for partition, end in ends.items() if end > starts[partition]}
