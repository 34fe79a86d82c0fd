"""Time and memory of `audit verify` and `policy backtest`: `python -m benchmarks.audit [N…]`."""

import asyncio
import sys
import tempfile
from pathlib import Path

from benchmarks import history
from benchmarks.measure import timed

# It flips about a quarter of the cases, by a window, a band and the daily limit.
_PROPOSED = """
preset = "academy"
version = "proposed"
author = "benchmark"
windows.withdrawal_days = 8
limits = {band_1 = "150", per_day = "40000"}
"""


async def measure(size: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        count, records = history.write(size, folder), str(folder / "records.jsonl")
        (folder / "policy.toml").write_text(_PROPOSED)
        commands = {
            "Verified.": ["audit", "verify", records, "--key", str(folder / "public.pem")],
            "flip.": ["policy", "backtest", str(folder / "policy.toml"), "--records", records],
        }
        for expected, command in commands.items():
            run = await timed(command)
            (said,) = [line for line in run.output.splitlines() if line.endswith(expected)]
            cost = (
                f"{run.seconds:.1f} s, {run.seconds / count * 1e6:.0f} µs each, {run.megabytes} MB"
            )
            print(f"{command[1]}: {count:,} records, {cost}. {said}", flush=True)


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or (100_000, 1_000_000)):
        asyncio.run(measure(size))
