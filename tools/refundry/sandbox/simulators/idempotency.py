"""A provider's memory of idempotency keys."""

from datetime import UTC, datetime, timedelta
from typing import Any, Generic, TypeVar

T = TypeVar("T")

_KEY_LIFETIME = timedelta(hours=24)


class KeyReused(Exception):
    """The key was last sent with another request."""


class IdempotencyKeys(Generic[T]):
    """Stores each key's request and result for a day, after which the key executes anew."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[Any, T, datetime]] = {}

    def recall(self, key: str, request: Any) -> T | None:
        if key not in self._known or datetime.now(UTC) - self._known[key][2] > _KEY_LIFETIME:
            return None
        if self._known[key][0] != request:
            raise KeyReused
        return self._known[key][1]

    def remember(self, key: str, request: Any, result: T) -> T:
        self._known[key] = (request, result, datetime.now(UTC))
        return result

    def forget_all(self) -> None:
        self._known.clear()
