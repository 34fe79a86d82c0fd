"""The records as lines of JSON: from an exported file, or else from the topics as they are now."""

import asyncio
import io
import json
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from pydantic import ValidationError

from refundry.audit.settings import AuditSettings
from refundry.contracts.catalogue import UnknownEventType, decode
from refundry.contracts.documents import BadInput, problems
from refundry.contracts.envelope import Event
from refundry.contracts.topics import MAX_EVENT_BYTES

# Told what is being done, how much of it is done, and how much there is.
Progress = Callable[[str, int, int], None]


def quietly(doing: str, done: int, total: int) -> None:
    """For a caller that shows no progress."""


class Records:
    """It can be read any number of times, in constant memory."""

    def __init__(self, file: Path, name: str, progress: Progress = quietly) -> None:
        self.name, self._file, self.progress = name, file, progress

    @property
    def size_bytes(self) -> int:
        return self._file.stat().st_size

    def lines(self, doing: str) -> Iterator[tuple[int, str]]:
        """With their numbers. Blank lines, and any line ends, are as good as none."""
        try:
            with self._file.open("rb") as raw:
                size = os.fstat(raw.fileno()).st_size
                text = io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)), errors="replace")
                for number, line in enumerate(iter(lambda: text.readline(MAX_EVENT_BYTES), ""), 1):
                    if number % 2000 == 0:
                        self.progress(doing, raw.tell(), size)
                    if line := line.strip():
                        yield number, line
        except OSError as error:
            raise BadInput(f"{self.name}: cannot be read: {error.strerror}") from None

    def events(
        self, doing: str, *kinds: type[Any], lenient: bool = False
    ) -> Iterator[tuple[str, Event[Any]]]:
        """Those of these kinds, or of all that this release knows. Repeats are not dropped."""
        for number, line in self.lines(doing):
            if kinds and line.startswith("{") and not any(k.event_type in line for k in kinds):
                continue
            try:
                event = decode(line)
            except UnknownEventType:
                continue
            except ValidationError as error:
                if lenient:
                    continue
                raise BadInput(f"{self.name}: line {number}: {problems(error)[0]}") from None
            if not kinds or isinstance(event.data, kinds):
                yield line, event


async def copy_topics(settings: AuditSettings, out: IO[bytes], progress: Progress = quietly) -> int:
    """Writes each record as Kafka holds it. Returns how many there were."""
    from refundry.audit.topics import open_feed

    copied = 0
    async with open_feed(settings) as feed:
        total = await feed.backlog()
        async for batch in feed.until_now():
            out.writelines(b" ".join((r.value or b"null").splitlines()) + b"\n" for r in batch)
            copied += len(batch)
            progress("Reading the topics", copied, total)
    return copied


@contextmanager
def open_records(
    file: Path | None, config: Path, progress: Progress = quietly
) -> Iterator[Records]:
    """With a file, neither the settings nor Kafka are touched."""
    if file and not file.is_fifo():
        yield Records(file, str(file), progress)
        return
    with tempfile.NamedTemporaryFile(prefix="refundry-", suffix=".jsonl") as copy:
        if file:
            # A pipe can be read only once.
            with file.open("rb") as pipe:
                copy.writelines(pipe)
        else:
            settings = AuditSettings.load(config, required=False)
            asyncio.run(copy_topics(settings, copy.file, progress))
        copy.flush()
        yield Records(Path(copy.name), str(file or "the topics"), progress)
