"""Holds a transaction's writes back, and then makes them all in one statement."""

import itertools
import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from refundry.runtime.db.sql import Sql

_numbers = itertools.count()
_PARAMETER = re.compile(r"\$([0-9]+)")


@dataclass(frozen=True, eq=False)
class Write:
    """One INSERT, UPDATE or DELETE of many rows. `$n` is the array of every row's nth value.

    Writes that go together run in the order of their definitions, but do not see each other.
    """

    statement: str
    # Raised if the statement changes fewer rows than it was given.
    or_else: type[Exception] | None = None
    number: int = field(default_factory=lambda: next(_numbers), init=False)


class HeldWrites:
    def __init__(self) -> None:
        self._rows: dict[Write, dict[Hashable, Sequence[object]]] = {}

    def add(self, write: Write, key: Hashable, values: Sequence[object]) -> None:
        self._rows.setdefault(write, {})[key] = values

    def holds(self, write: Write, key: Hashable) -> bool:
        return key in self._rows.get(write, ())

    async def make(self, sql: Sql) -> None:
        held, self._rows = self._rows, {}
        if not held:
            return
        writes = tuple(sorted(held, key=lambda write: write.number))
        arrays = [array for write in writes for array in zip(*held[write].values(), strict=True)]
        (counts,) = await sql.fetch(_as_one(writes), *arrays)
        for write, count in zip(writes, counts, strict=True):
            if write.or_else and count < len(held[write]):
                raise write.or_else


@lru_cache(maxsize=500)
def _as_one(writes: tuple[Write, ...]) -> str:
    parts, taken = [], 0
    for place, write in enumerate(writes):
        pieces = _PARAMETER.split(write.statement)
        numbers = [taken + int(number) for number in pieces[1::2]]
        pieces[1::2] = [f"${number}" for number in numbers]
        parts.append(f"write{place} AS ({''.join(pieces)} RETURNING 1)")
        taken = max(numbers)
    counts = (f"(SELECT count(*) FROM write{place})" for place in range(len(writes)))  # noqa: S608
    return f"WITH {', '.join(parts)} SELECT {', '.join(counts)}"
