"""Reads a statement as a stream of refunds.

The file is read twice: first to learn its decimal mark and its order of day and month, for which
the evidence may be in the last row, then to yield the refunds. No row is kept.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from refundry.admin.statements import currencies
from refundry.admin.statements.amounts import AmountParser
from refundry.admin.statements.cells import InvalidCell, Table
from refundry.admin.statements.data_rows import data_rows
from refundry.admin.statements.dates import DateParser
from refundry.admin.statements.file_types import open_table
from refundry.admin.statements.layouts import Layout, Provider
from refundry.admin.statements.refund_rows import RefundRowParser
from refundry.contracts.documents import BadInput
from refundry.contracts.reconciliation import Period, ReportedRefund

# Roughly the first pass's share of the time.
_FIRST_PASS = 0.3


@dataclass(frozen=True)
class FormatHints:
    """The operator's flags, for formats that the file leaves ambiguous."""

    decimal: Literal[".", ","] | None = None
    dates: Literal["dmy", "mdy"] | None = None
    currency: str | None = None
    only_refunds: bool = False


class Statement:
    """A statement file. Its attributes are final once `refunds()` is exhausted."""

    def __init__(
        self,
        path: Path,
        hints: FormatHints = FormatHints(),
        progress: Callable[[float], None] = lambda fraction: None,
    ) -> None:
        self._path = path
        self._hints = hints
        self._progress = progress
        self._done = 0.0
        self.rows = 0
        self.skipped: Counter[str] = Counter()
        self.covers: Period | None = None
        self.gateway: str | None = None

    def refunds(self) -> Iterator[ReportedRefund]:
        """Yields the refunds in order. `BadInput` can come at any row, so act after the last."""
        self.rows, self.skipped, self.covers, self._done = 0, Counter(), None, 0.0
        currency = self._hints.currency
        if currency is not None and not currencies.is_code(currency.upper()):
            raise BadInput("--currency: not a currency code; write one like USD")
        try:
            with open_table(self._path) as (table, layout):
                amounts = AmountParser(self._hints.decimal)
                dates = DateParser(self._hints.dates, in_utc=layout.in_utc)
                reader = RefundRowParser(
                    layout, amounts, dates, currency, only_refunds=self._hints.only_refunds
                )
                for row in data_rows(table, layout, lambda part: self._advance(part * _FIRST_PASS)):
                    reader.observe(*row)
                yield from self._read(table, layout, reader)
        except OSError as error:
            raise BadInput(f"{self._path}: cannot be read: {error.strerror}") from None
        # Adyen's batch holds what has settled, so a refund of the same day may be in the next.
        self.covers = None if layout.provider is Provider.ADYEN else dates.covered()
        self.gateway = layout.provider.value
        self._advance(1.0)

    def _read(
        self, table: Table, layout: Layout, reader: RefundRowParser
    ) -> Iterator[ReportedRefund]:
        def progress(part: float) -> None:
            self._advance(_FIRST_PASS + part * (1 - _FIRST_PASS))

        for number, cells in data_rows(table, layout, progress):
            try:
                entry = reader.read(cells)
            except InvalidCell as cause:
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
