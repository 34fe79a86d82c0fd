"""Reads a topic from its start, as an auditor would."""

import asyncio
from typing import Any, Self, TypeVar

from aiokafka import AIOKafkaConsumer

from refundry.contracts.catalogue import decode
from refundry.contracts.envelope import Event, Payload
from refundry.runtime.messaging.kafka import partitions_of
from refundry.sandbox.processes import eventually

P = TypeVar("P", bound=Payload)


class TopicReader:
    """Reads one topic without a consumer group, and keeps what it has read."""

    def __init__(self, brokers: str, address: str) -> None:
        self._address = address
        self._brokers = brokers.split(",")
        self._consumer = AIOKafkaConsumer(
            bootstrap_servers=self._brokers, auto_offset_reset="earliest"
        )
        self.values: list[bytes] = []
        self._events: dict[str, Event[Any]] = {}
        self._decoded = 0
        self._lock = asyncio.Lock()

    async def __aenter__(self) -> Self:
        self._partitions = await partitions_of(
            {"bootstrap_servers": self._brokers}, [self._address]
        )
        await self._consumer.start()
        self._consumer.assign(self._partitions)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._consumer.stop()

    async def catch_up(self) -> None:
        async def at_the_end() -> bool:
            for records in (await self._consumer.getmany()).values():
                self.values += [record.value for record in records]
            positions = [await self._consumer.position(partition) for partition in ends]
            return all(map(int.__ge__, positions, ends.values()))

        async with self._lock:
            ends = await self._consumer.end_offsets(self._partitions)
            await eventually(f"the end of {self._address}", at_the_end)

    async def events(self) -> list[Event[Any]]:
        """Returns each event once, however often it was delivered, in order for each key."""
        await self.catch_up()
        for value in self.values[self._decoded :]:
            event = decode(value)
            self._events.setdefault(event.id, event)
        self._decoded = len(self.values)
        return list(self._events.values())

    async def read(self, kind: type[P], shop: str | None = None) -> list[P]:
        """Returns the payloads of one kind."""
        events = (event for event in await self.events() if shop in (None, event.shop))
        return [event.data for event in events if isinstance(event.data, kind)]
