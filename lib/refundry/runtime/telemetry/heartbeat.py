"""Detects that one of a process's loops has stalled. Failing to reach a server is no stall."""

from datetime import timedelta
from time import monotonic


class Heartbeat:
    """Keeps the time at which each loop last came round."""

    def __init__(self, stalled_after: timedelta) -> None:
        self._patience_s = stalled_after.total_seconds()
        self._beats: dict[str, float] = {}

    def beat(self, loop: str) -> None:
        self._beats[loop] = monotonic()

    def stalled(self) -> list[str]:
        long_ago = monotonic() - self._patience_s
        return [loop for loop, beat in self._beats.items() if beat < long_ago]
