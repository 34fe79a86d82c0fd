"""The database's clock, which is the one clock that all replicas share."""

from datetime import datetime, timedelta
from time import monotonic


class Clock:
    """Runs on from a reading that was taken under a lock, and so is never ahead of the database.

    Times told under that lock therefore follow the order in which it was held.
    """

    def __init__(self, reading: datetime) -> None:
        self._reading, self._read_at = reading, monotonic()

    def now(self) -> datetime:
        return self._reading + timedelta(seconds=monotonic() - self._read_at)
