"""Says that something is to be tried again, and after how long."""

import random
from datetime import timedelta

_FIRST_BACK_OFF_S = 0.2


class RetryLater(Exception):
    """Reports an expected, passing failure. `cause` is logged, so it must hold no one's text."""

    def __init__(self, cause: str, after: timedelta | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.after = after


def back_off(failures: int, longest: timedelta) -> timedelta:
    """Doubles with each failure, with jitter so that replicas do not return all at once."""
    seconds = min(_FIRST_BACK_OFF_S * 2 ** min(failures - 1, 30), longest.total_seconds())
    return timedelta(seconds=seconds * random.uniform(0.75, 1))  # noqa: S311
