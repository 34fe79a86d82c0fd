"""Measures the time and peak memory of a process. Linux only."""

import asyncio
import contextlib
import os
import re
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass(frozen=True)
class TimedRun:
    """A finished command's output and time. Memory and processor time include its children's."""

    output: str
    seconds: float
    megabytes: int
    processor_seconds: float


def peak_megabytes(pid: int) -> int:
    match = re.search(r"VmHWM:\s+([0-9]+)", Path(f"/proc/{pid}/status").read_text())
    return int(match[1]) // 1024 if match else 0


async def timed(arguments: Sequence[str], environment: Mapping[str, str] | None = None) -> TimedRun:
    """Runs a `refundry` command. Its progress bar goes to this process's terminal."""
    began, used, peak = time.monotonic(), _used_by_children(), 0
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "refundry.cli", *arguments),
        env={**os.environ, **(environment or {})},
        stdout=asyncio.subprocess.PIPE,
    )
    ending = asyncio.create_task(process.communicate())
    while not (await asyncio.wait([ending], timeout=0.25))[0]:
        with contextlib.suppress(OSError, psutil.Error):
            children = psutil.Process(process.pid).children(recursive=True)
            pids = [process.pid, *(child.pid for child in children)]
            peak = max(peak, sum(map(peak_megabytes, pids)))
    output = ending.result()[0].decode()
    return TimedRun(output, time.monotonic() - began, peak, _used_by_children() - used)


def _used_by_children() -> float:
    return os.times().children_user + os.times().children_system
