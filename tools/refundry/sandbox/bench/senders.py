"""Posts webhooks from a process of their own, so that no time in a simulator's queue is counted.

The monotonic clock is the whole machine's, so these times compare with the simulators'.
"""

import asyncio
import json
import math
import sys
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import aiohttp
import uvloop

_SENDERS = 32

# A body, and its headers.
Webhook = tuple[str, Mapping[str, str]]


class Answer(NamedTuple):
    """The status of one webhook, when it was due, and how long its answer took."""

    status: int
    sent_at: float
    took: float


async def post(url: str, webhooks: Sequence[Webhook], per_s: float) -> list[Answer]:
    """Posts the webhooks. At a set rate, each is timed from when it was due, even if sent late."""
    pipe = asyncio.subprocess.PIPE
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-m", __name__, stdin=pipe, stdout=pipe
    )
    try:
        answers, _ = await child.communicate(json.dumps([url, webhooks, per_s]).encode())
    finally:
        if child.returncode is None:
            child.kill()
    if child.returncode:
        raise ChildProcessError(f"the webhooks' senders ended with {child.returncode}")
    return [Answer(*answer) for answer in json.loads(answers)]


async def _post_here(url: str, webhooks: Sequence[Webhook], per_s: float) -> list[Answer]:
    began, waiting = time.monotonic(), enumerate(webhooks)
    answers: dict[int, Answer] = {}

    async def sender(session: aiohttp.ClientSession) -> None:
        for place, (body, headers) in waiting:
            due = time.monotonic() if per_s == math.inf else began + place / per_s
            await asyncio.sleep(due - time.monotonic())
            async with session.post(url, data=body.encode(), headers=headers) as answer:
                answers[place] = Answer(answer.status, due, time.monotonic() - due)

    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(sender(session) for _ in range(_SENDERS)))
    return [answers[place] for place in range(len(webhooks))]


if __name__ == "__main__":
    json.dump(uvloop.run(_post_here(*json.load(sys.stdin))), sys.stdout)
