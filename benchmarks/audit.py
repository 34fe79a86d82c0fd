"""Measures verify and backtest: `python -m benchmarks.audit [RECORDS|FOLDER]…`.

A folder is one that `benchmarks.long_history` has written. Processor time and peak memory are
summed over all of a command's processes.
"""

import asyncio
import sys
import tempfile
from pathlib import Path

from benchmarks import long_history
from benchmarks.measure import timed

# It flips about half of the cases, by a window, a band and the daily limit.
_PROPOSED = """
preset = "academy"
version = "proposed"
author = "benchmark"
windows.withdrawal_days = 8
limits = {band_1 = "150", per_day = "40000"}
"""


async def measure(folder: Path) -> None:
    records, policy = folder / "records.jsonl", folder / "policy.toml"
    policy.write_text(_PROPOSED)
    with records.open("rb") as file:
        count = sum(1 for _ in file)
    commands = {
        "Verified.": ["audit", "verify", str(records), "--key", str(folder / "public.pem")],
        "flip.": ["policy", "backtest", str(policy), "--records", str(records)],
    }
    for expected, command in commands.items():
        run = await timed(command)
        (said,) = [line for line in run.output.splitlines() if line.endswith(expected)]
        each = f"{run.processor_seconds / count * 1e6:.0f} µs each"
        processor = f"{run.processor_seconds:.0f} s of processor ({each})"
        cost = f"{run.seconds:.0f} s, {processor}, {run.megabytes} MB"
        print(f"{command[1]}: {count:,} records, {cost}. {said}", flush=True)


if __name__ == "__main__":
    for given in sys.argv[1:] or ("100000", "1000000"):
        with tempfile.TemporaryDirectory() as name:
            if given.isdigit():
                long_history.write(int(given), Path(name))
            asyncio.run(measure(Path(name if given.isdigit() else given)))
