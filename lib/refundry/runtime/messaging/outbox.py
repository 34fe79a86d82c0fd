"""Carries committed events to Kafka, in order for each key, and deletes what it acknowledged."""

import asyncio
import contextlib
from collections.abc import Mapping
from datetime import timedelta
from time import monotonic
from typing import NamedTuple

from faststream.kafka.publisher import DefaultPublisher

from refundry.contracts.topics import ServiceName
from refundry.runtime.config.settings import Settings
from refundry.runtime.db.changes import Changes, Committed
from refundry.runtime.db.database import DATABASE_ERRORS, Database
from refundry.runtime.jobs.retry import back_off
from refundry.runtime.jobs.waiting import signalled
from refundry.runtime.messaging.broker import add_publishers, new_broker
from refundry.runtime.telemetry.heartbeat import Heartbeat
from refundry.runtime.telemetry.logs import log

_MOST_IN_HAND = 500
# Acknowledged events are deleted together. After a crash, those of this long are sent again.
_DELETE_WITHIN_S = 0.1


class _Event(NamedTuple):
    id: int
    topic: str
    key: str
    value: bytes
    # The event of the same key that Kafka must have acknowledged before this one is sent.
    previous_id: int | None = None


class OutboxRelay:
    """Publishes the events that commits hand over, and any that nobody holds in the table."""

    def __init__(
        self, settings: Settings, service: ServiceName, database: Database, heartbeat: Heartbeat
    ) -> None:
        self._settings, self._service = settings, service
        self._database, self._heartbeat = database, heartbeat
        self._in_hand: dict[int, _Event] = {}
        # These two are yet to be told to the table.
        self._acknowledged: set[int] = set()
        self._released: set[int] = set()
        self._just_deleted: set[int] = set()
        self._sync_at = 0.0
        self._news = asyncio.Event()
        self._failures = 0
        self._is_connected = self._is_closing = False

    @property
    def has_room(self) -> bool:
        return self._is_connected and len(self._in_hand) < _MOST_IN_HAND

    def take(self, changes: Changes, committed: Committed, *, leased: bool) -> None:
        """Takes a commit's events in hand if they are leased to us. Otherwise it claims them."""
        assert committed.event_ids
        assert committed.previous_ids
        if leased:
            added = zip(committed.event_ids, changes.events, committed.previous_ids, strict=True)
            self._in_hand |= {id_: _Event(id_, *event, before) for id_, event, before in added}
        else:
            self._sync_at = 0
        self._news.set()

    def close(self) -> None:
        """Makes `run` return once nothing is left to send."""
        self._is_closing, self._sync_at = True, 0
        self._news.set()

    async def run(self) -> None:
        """Publishes until it is closed, and connects afresh after any failure."""
        self._database.event_sender = self
        while True:
            self._heartbeat.beat("outbox")
            broker = new_broker(self._settings, self._service, consumer_only=False)
            publishers = add_publishers(broker, self._service, self._settings.namespace)
            try:
                await broker.start()
                self._is_connected, self._sync_at = True, 0
                return await self._publish_until_closed(publishers)
            except Exception as error:
                self._failures += 1
                log.warning("outbox_delayed", exc_info=error, failures=self._failures)
            finally:
                self._is_connected = False
                with contextlib.suppress(Exception):
                    await asyncio.wait_for(broker.stop(), 2)
                # Another replica may be able to send them.
                self._release(list(self._in_hand))
                with contextlib.suppress(*DATABASE_ERRORS):
                    await asyncio.wait_for(self._sync(claim=0), 2)
            delay = back_off(self._failures, self._settings.timing.longest_back_off)
            await asyncio.sleep(delay.total_seconds())

    async def _publish_until_closed(self, publishers: Mapping[str, DefaultPublisher]) -> None:
        while True:
            self._heartbeat.beat("outbox")
            self._news.clear()
            ready, behind_others = self._sorted_out()
            self._release(behind_others)
            if ready:
                async with asyncio.timeout(self._database.lease.total_seconds() * 0.8):
                    await self._send(publishers, ready)
                self._failures = 0
            if self._released or self._is_closing or monotonic() >= self._sync_at:
                await self._sync(claim=max(_MOST_IN_HAND - len(self._in_hand), 0))
                if self._is_closing and not self._in_hand:
                    return
            if not self._in_hand:
                await signalled(self._news, timedelta(seconds=self._sync_at - monotonic()))

    def _sorted_out(self) -> tuple[list[_Event], list[int]]:
        """Returns the events that can be sent now, and those behind one that we do not hold."""
        ready, behind_others = [], []
        for event in self._in_hand.values():
            previous = event.previous_id
            if previous is None or previous in self._acknowledged or previous in self._just_deleted:
                ready.append(event)
            elif previous not in self._in_hand:
                behind_others.append(event.id)
        return ready, behind_others

    def _release(self, ids: list[int]) -> None:
        for event_id in ids:
            del self._in_hand[event_id]
        self._released.update(ids)

    async def _send(self, publishers: Mapping[str, DefaultPublisher], events: list[_Event]) -> None:
        # One by one: a batch publish would put all keys on one partition.
        receipts = [
            await publishers[event.topic].publish(
                event.value, key=event.key.encode(), correlation_id=str(event.id), no_confirm=True
            )
            for event in events
        ]
        results = await asyncio.gather(*receipts, return_exceptions=True)
        for event, result in zip(events, results, strict=True):
            if not isinstance(result, BaseException):
                self._acknowledged.add(self._in_hand.pop(event.id).id)
        self._sync_at = min(self._sync_at, monotonic() + _DELETE_WITHIN_S)
        for result in results:
            if isinstance(result, BaseException):
                raise result

    async def _sync(self, claim: int) -> None:
        """Tells the table what was sent or given up, and claims up to this many events from it."""
        self._sync_at = monotonic() + self._settings.timing.sweep.total_seconds()
        rows = await self._database.pool.fetch(
            "SELECT * FROM sync_outbox($1, $2, $3, $4)",
            *(self._acknowledged, self._released, self._database.lease, claim),
        )
        self._just_deleted, self._acknowledged, self._released = self._acknowledged, set(), set()
        self._in_hand |= {row["id"]: _Event(*row) for row in rows}
        if rows or not claim:
            # Events of the same keys may be waiting behind these.
            self._sync_at = 0
