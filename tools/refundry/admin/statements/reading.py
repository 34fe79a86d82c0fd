"""A statement, read as a stream of refunds.

The file is read twice: first to learn its decimal mark and its order of day and month, for which
the evidence may be in the last row, then to yield the refunds. No row is kept.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from refundry.admin.statements import currencies
from refundry.admin.statements.amounts import Amounts
from refundry.admin.statements.cells import Table, Unreadable
from refundry.admin.statements.dates import Dates
from refundry.admin.statements.entries import entries
from refundry.admin.statements.layouts import Layout
from refundry.admin.statements.rows import RowReader
from refundry.admin.statements.table import opened
from refundry.contracts.documents import BadInput
from refundry.contracts.reconciliation import Period, ReportedRefund

# Roughly the first pass's share of the time.
_FIRST_PASS = 0.3


@dataclass(frozen=True)
class Hints:
    """What the operator says where the file does not."""

    decimal: Literal[".", ","] | None = None
    dates: Literal["dmy", "mdy"] | None = None
    currency: str | None = None


class Statement:
    """`rows`, `skipped` and `covers` are final once `refunds()` is exhausted."""

    def __init__(
        self,
        path: Path,
        hints: Hints = Hints(),
        progress: Callable[[float], None] = lambda fraction: None,
    ) -> None:
        self._path = path
        self._hints = hints
        self._progress = progress
        self._done = 0.0
        self.rows = 0
        self.skipped: Counter[str] = Counter()
        self.covers: Period | None = None

    def refunds(self) -> Iterator[ReportedRefund]:
        """In the file's order. `BadInput` can come at any row, so act only after the last."""
        self.rows, self.skipped, self.covers, self._done = 0, Counter(), None, 0.0
        currency = self._hints.currency
        if currency is not None and not currencies.is_code(currency.upper()):
            raise BadInput("--currency: not a currency code; write one like USD")
        try:
            with opened(self._path) as (table, layout):
                amounts = Amounts(self._hints.decimal)
                dates = Dates(self._hints.dates, in_utc=layout.in_utc)
                self._observe(table, layout, amounts, dates)
                yield from self._read(table, layout, RowReader(layout, amounts, dates, currency))
        except OSError as error:
            raise BadInput(f"{self._path}: cannot be read: {error.strerror}") from None
        self.covers = dates.covered()
        self._advance(1.0)

    def _observe(self, table: Table, layout: Layout, amounts: Amounts, dates: Dates) -> None:
        columns = [c for c in (layout.amount, layout.paid, layout.fee, layout.net) if c is not None]
        for number, cells in entries(table, layout, lambda part: self._advance(part * _FIRST_PASS)):
            dates.observe(number, cells[layout.at])
            for column in columns:
                amounts.observe(number, cells[column])

    def _read(self, table: Table, layout: Layout, reader: RowReader) -> Iterator[ReportedRefund]:
        def progress(part: float) -> None:
            self._advance(_FIRST_PASS + part * (1 - _FIRST_PASS))

        for number, cells in entries(table, layout, progress):
            try:
                entry = reader.read(cells)
            except Unreadable as cause:
                place = f"{table.name}, row {number}, column {layout.column(reader.column)}"
                raise BadInput(f"{place}: {cause}") from None
            self.rows += 1
            if isinstance(entry, str):
                self.skipped[entry] += 1
            else:
                yield entry

    def _advance(self, fraction: float) -> None:
        self._done = min(1.0, max(self._done, fraction))
        self._progress(self._done)
