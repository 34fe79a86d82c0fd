"""Measures the default reader: a usual mail's cost, memory, and how long a huge one delays others.

    python -m benchmarks.reading

Tickets are read as the service reads them, without Kafka or PostgreSQL.
"""

import asyncio
import resource
import statistics
import time
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from pathlib import Path

from refundry.contracts.tickets import Message
from refundry.intake.domain.audits import MAX_COMMENT_CHARACTERS
from refundry.runtime.config.settings import ModelSettings
from refundry.understanding.jobs.readers import open_model
from refundry.understanding.jobs.shop_reader import ShopReader

USUAL = (
    "Hello,\n\nMy parcel came this morning, and two of the four tumblers were cracked. The jug is "
    "fine and I love it. Could you refund the two that broke? It was order #4105.\n\n"
    "Kind regards,\nDana Whitlock\nOffice Manager\n020 7946 0958"
)
TEXTS = {
    "a yes": "Yes please",
    "a form's text": "Hello, please see my request.",
    "a usual mail": USUAL,
}
# What each of a huge ticket's comments repeats.
HUGE = {
    "prose": "The mug I ordered was late, and I was not pleased about that at all. ",
    "numbers": "order 1042, 5 Elm Row, OR 97201 to $12.50 ",
    "short lines": "a\n",
    "HTML": "<p>not <b>yes</b></p>",
    "Japanese": "荷物がまだ届いていません。",
}
_COMMENTS = 2**21 // MAX_COMMENT_CHARACTERS


def _message(text: str, subject: str | None = None) -> Message:
    return Message(position=1, audit_id=1, at=datetime.now(UTC), text=text, subject=subject)


async def _processor_ms(reader: ShopReader, message: Message) -> float:
    start = time.process_time()
    await reader.read(message)
    return 1000 * (time.process_time() - start)


async def _beside_a_huge_ticket(reader: ShopReader, unit: str) -> tuple[float, float]:
    """Returns the longest that a usual mail took beside a huge ticket, and that ticket's time."""
    comment = _message((unit * MAX_COMMENT_CHARACTERS)[:MAX_COMMENT_CHARACTERS])

    async def read_huge() -> None:
        for _ in range(_COMMENTS):
            await reader.read(comment)

    began, longest = time.monotonic(), 0.0
    huge = asyncio.create_task(read_huge())
    while not huge.done():
        start = time.monotonic()
        await reader.read(_message(USUAL))
        longest = max(longest, time.monotonic() - start)
    await huge
    return longest, time.monotonic() - began


async def main() -> None:
    start = time.process_time()
    model = await open_model(ModelSettings(reader="local"), Path(), AsyncExitStack())
    print(f"Loading: {time.process_time() - start:.2f} s of one core")
    reader = ShopReader(model, r"#\d{4,}")
    for name, text in TEXTS.items():
        message = _message(text, "Broken glasses" if text is USUAL else None)
        costs = [await _processor_ms(reader, message) for _ in range(31)]
        print(f"{name}: {statistics.median(costs):.0f} ms of one core")
    for name, unit in HUGE.items():
        longest, whole = await _beside_a_huge_ticket(reader, unit)
        print(f"Beside 2 MiB of {name}: at most {longest:.2f} s; the huge ticket {whole:.0f} s")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MiB")


if __name__ == "__main__":
    asyncio.run(main())
