"""Keeps the archive up with the topics."""

import asyncio
import time
from contextlib import suppress
from typing import Any

from aiokafka import ConsumerRecord
from aiokafka.errors import KafkaError

from refundry.audit.records import Progress
from refundry.audit.reports.archive import Archive
from refundry.audit.topics import Feed, position_after
from refundry.contracts.catalogue import UnknownEventType, decode
from refundry.contracts.envelope import Event

# Pages are answered by the same thread, between one handful and the next.
_HANDFUL = 50
_ASK_EVERY_S = 10
_SILENT_AFTER_S = 45


class Follower:
    def __init__(self, archive: Archive, feed: Feed) -> None:
        self._archive, self._feed = archive, feed
        self._heard_at = time.monotonic()

    @property
    def is_cut_off(self) -> bool:
        return time.monotonic() - self._heard_at > _SILENT_AFTER_S

    async def catch_up(self, progress: Progress) -> None:
        done, total = 0, await self._feed.backlog()
        async for batch in self._feed.until_now():
            await self._file(batch, handful=len(batch))
            done += len(batch)
            progress("Reading the topics", done, total)
        self._heard_at = time.monotonic()

    async def follow(self) -> None:
        while True:
            if batch := await self._feed.batch():
                await self._file(batch, _HANDFUL)
                self._heard_at = time.monotonic()
            elif time.monotonic() - self._heard_at > _ASK_EVERY_S:
                # A broker that is down is as quiet as a shop with nothing to do.
                with suppress(KafkaError, TimeoutError):
                    await asyncio.wait_for(self._feed.backlog(), _ASK_EVERY_S)
                    self._heard_at = time.monotonic()

    async def _file(self, batch: list[ConsumerRecord], handful: int) -> None:
        for start in range(0, len(batch), handful):
            records = batch[start : start + handful]
            events, unreadable = list[tuple[str, Event[Any]]](), 0
            for record in records:
                line = (record.value or b"").decode(errors="replace")
                try:
                    events.append((line, decode(line)))
                except UnknownEventType:
                    continue
                except ValueError:
                    unreadable += 1
            self._archive.file(events, dict(map(position_after, records)), unreadable)
            await asyncio.sleep(0)
