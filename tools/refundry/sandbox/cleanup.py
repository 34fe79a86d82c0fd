"""A program that kills the sandbox's processes and removes its folder, however the sandbox ends.

It reads "+PID" and "-PID" lines. When its input closes, it ends the process groups that are still
listed and removes the folder that it was given.
"""

import contextlib
import os
import shutil
import signal
import sys
import time


def _signal_all(groups: set[int], number: int) -> set[int]:
    reached = set()
    for group in groups:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)
            reached.add(group)
    return reached


def main() -> None:
    groups: set[int] = set()
    for line in sys.stdin:
        (groups.add if line.startswith("+") else groups.discard)(int(line[1:]))
    # On SIGINT PostgreSQL ends its own children, and frees its shared memory.
    groups = _signal_all(groups, signal.SIGINT)
    deadline = time.monotonic() + 1
    while groups and time.monotonic() < deadline:
        time.sleep(0.05)
        groups = _signal_all(groups, 0)
    _signal_all(groups, signal.SIGKILL)
    shutil.rmtree(sys.argv[1], ignore_errors=True)


if __name__ == "__main__":
    main()
