"""Takes in a batch of records: inbox ids, effects and offsets in one transaction."""

import base64
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any

import asyncpg
from aiokafka import ConsumerRecord
from pydantic import ValidationError

from refundry.contracts.catalogue import UnknownEventType, decode
from refundry.contracts.dead_letters import UNKNOWN_SHOP, DeadLetter
from refundry.contracts.documents import problems
from refundry.contracts.envelope import Event, Payload
from refundry.contracts.signatures import BadSignature
from refundry.contracts.topics import MAX_EVENT_BYTES, TOPICS
from refundry.runtime.audit_log.signing import trusted_keys
from refundry.runtime.config.settings import Settings
from refundry.runtime.db.database import DATABASE_ERRORS, Database, Transaction, now
from refundry.runtime.db.writes import Write
from refundry.runtime.telemetry.logs import log
from refundry.runtime.telemetry.metrics import DEAD_LETTERS
from refundry.runtime.telemetry.tracing import span

# Called with the event's shop and its data.
EventHandler = Callable[[Transaction, str, Any], Awaitable[None]]
Handlers = Mapping[type[Payload], EventHandler]

# Base64 adds a third, and the dead letter must still fit in a record.
_MOST_BYTES_KEPT = MAX_EVENT_BYTES // 2
# A day less than the ids are kept, for clocks that differ.
_REMEMBERED_FOR = timedelta(days=30)
_REACHED = Write("""
    INSERT INTO offsets SELECT * FROM unnest($1::text[], $2::int[], $3::bigint[])
    ON CONFLICT (topic, partition)
    DO UPDATE SET next_offset = greatest(offsets.next_offset, excluded.next_offset)
""")


@dataclass(frozen=True)
class _Received:
    record: ConsumerRecord
    event: Event[Any] | None
    fault: str | None = None


class Inbox:
    def __init__(
        self, service: str, database: Database, settings: Settings, handlers: Handlers
    ) -> None:
        self._service = service
        self._database = database
        self._shops = settings.shops
        self._signers = {
            topic: trusted_keys(settings, topic.writers[0])
            for topic in TOPICS
            if topic.signed and service in topic.readers
        }
        self._handlers = handlers

    async def take(self, records: Sequence[ConsumerRecord]) -> None:
        """Raises only for a fault that is not a record's own. The batch must then come again."""
        batch = [self._read(record) for record in records]
        try:
            await self._commit(batch)
        except Exception as error:
            if not _is_the_records_fault(error):
                raise
            for received in batch:
                await self._take_alone(received)

    async def _take_alone(self, received: _Received) -> None:
        try:
            await self._commit([received])
        except Exception as error:
            if not _is_the_records_fault(error):
                raise
            log.error("handler_failed", exc_info=error)
            fault = f"could not be handled: {type(error).__name__}"
            await self._commit([_Received(received.record, received.event, fault)])

    def _read(self, record: ConsumerRecord) -> _Received:
        try:
            event = decode(record.value or b"")
        except ValidationError as error:
            return _Received(record, None, "; ".join(problems(error)[:5])[:500])
        except UnknownEventType as error:
            return _Received(record, None, str(error))
        payload = type(event.data)
        if payload not in self._handlers or not record.topic.endswith(f".{payload.topic.name}.v1"):
            return _Received(record, event, "this type of event does not belong on this topic")
        if event.shop not in self._shops:
            return _Received(record, event, "the shop is not in this service's settings")
        if not payload.topic.lasting and now() - event.time > _REMEMBERED_FOR:
            return _Received(record, event, "it is too old to be told from a repeat")
        if signers := self._signers.get(payload.topic):
            try:
                signers.check(json.loads(record.value))
            except BadSignature as error:
                return _Received(record, event, str(error))
        return _Received(record, event)

    async def _commit(self, batch: Sequence[_Received]) -> None:
        # Sorting gives all replicas one order in which to lock: cases, then their shop. It is
        # stable, so the events of one case keep their order.
        events = sorted(
            (received.event for received in batch if received.event and not received.fault),
            key=lambda event: (event.shop, event.subject is None, event.subject or ""),
        )
        async with self._database.transaction() as transaction:
            rows = await transaction.sql.fetch(
                "INSERT INTO inbox (id, lasting) SELECT * FROM unnest($1::text[], $2::bool[]) "
                "ON CONFLICT DO NOTHING RETURNING id",
                [event.id for event in events],
                [event.data.topic.lasting for event in events],
            )
            unseen = {row["id"] for row in rows}
            new = []
            for event in events:
                if event.id in unseen:
                    unseen.remove(event.id)
                    new.append(event)
            transaction.to_come.extend(new)
            for event in new:
                transaction.to_come.popleft()
                with span(event.type, event.traceparent, event=event.id):
                    await self._handlers[type(event.data)](transaction, event.shop, event.data)
            for received in batch:
                if received.fault:
                    self._set_aside(transaction, received, received.fault)
            _store_offsets(transaction, [received.record for received in batch])

    def _set_aside(self, transaction: Transaction, received: _Received, cause: str) -> None:
        record, value = received.record, received.record.value or b""
        letter = DeadLetter(
            service=self._service,
            source_topic=record.topic,
            partition=record.partition,
            offset=record.offset,
            key=(record.key or b"")[:500].decode(errors="replace").replace("\0", "") or None,
            value_base64=base64.b64encode(value[:_MOST_BYTES_KEPT]).decode(),
            truncated=len(value) > _MOST_BYTES_KEPT,
            cause=cause,
        )
        transaction.publish(received.event.shop if received.event else UNKNOWN_SHOP, letter)
        transaction.once_committed += [
            DEAD_LETTERS.inc,
            partial(log.error, "dead_letter", record=letter.identity),
        ]


def _is_the_records_fault(error: Exception) -> bool:
    """A database that is down, deadlocked or badly set up must never dead-letter good records."""
    if isinstance(error, asyncpg.DataError | asyncpg.IntegrityConstraintViolationError):
        return True
    return not isinstance(error, (*DATABASE_ERRORS, asyncpg.InternalClientError, MemoryError))


def _store_offsets(transaction: Transaction, records: Sequence[ConsumerRecord]) -> None:
    reached = {(record.topic, record.partition): record.offset + 1 for record in records}
    for partition, offset in sorted(reached.items()):
        transaction.write(_REACHED, partition, *partition, offset)
