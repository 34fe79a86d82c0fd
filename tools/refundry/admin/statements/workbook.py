"""Reads the sheets of an xlsx workbook, a row at a time."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from refundry.admin.statements.cells import (
    HEADER_WITHIN_ROWS,
    ROWS_PER_PROGRESS,
    DateCell,
    NumberCell,
    Progress,
    Row,
    Table,
)
from refundry.contracts.documents import BadInput

# openpyxl streams the cells, but keeps a workbook's strings and a trace of each row in memory.
MAX_UNPACKED_BYTES = 96 * 2**20
# Styles and the like are parsed whole.
MAX_OTHER_PART_BYTES = 8 * 2**20
_LAST_ROW = 2**20
_ROWS_PER_BATCH = 128


@contextmanager
def sheets(path: Path) -> Iterator[list[Table]]:
    """Opens a workbook, and yields a table for each sheet."""
    # Slow to import, and most statements are CSV.
    import openpyxl

    with ExitStack() as stack:
        # Given a path, openpyxl would judge the file by its name.
        file = stack.enter_context(path.open("rb"))
        with _translate_errors(str(path)):
            _check_contents(file, path)
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        stack.callback(book.close)
        yield [_Sheet(f'{path}, sheet "{s.title:.31}"', s).table() for s in book.worksheets]


@contextmanager
def _translate_errors(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            # They are about styles and extensions that would be lost on saving.
            warnings.simplefilter("ignore")
            yield
    except BadInput:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise.
        raise BadInput(f"{name}: the workbook is damaged; save it again, as CSV or xlsx") from error


def _check_contents(file: BinaryIO, path: Path) -> None:
    """Refuses other or too large archives. zipfile never unpacks more than an entry declares."""
    with zipfile.ZipFile(file) as archive:
        sizes = {part.filename: part.file_size for part in archive.infolist()}
    if not any(name.startswith("xl/") and name.endswith("workbook.xml") for name in sizes):
        raise BadInput(
            f"{path}: a zip archive or a document of another kind, not an xlsx workbook;"
            " unpack it, or save it as CSV or xlsx"
        )
    others = (
        size
        for name, size in sizes.items()
        if name.endswith((".xml", ".rels"))
        and not name.startswith(("xl/worksheets/sheet", "xl/sharedStrings", "xl/pivotCache/"))
    )
    if sum(sizes.values()) > MAX_UNPACKED_BYTES or max(others, default=0) > MAX_OTHER_PART_BYTES:
        raise BadInput(
            f"{path}: the workbook unpacks to more than is read ({MAX_UNPACKED_BYTES // 2**20} MiB,"
            f" and {MAX_OTHER_PART_BYTES // 2**20} MiB of styles); save the sheet as CSV"
        )


class _Sheet:
    def __init__(self, name: str, sheet: Any) -> None:
        self._name = name
        self._sheet = sheet
        self._expected_rows: int = sheet.max_row or 0
        # Some programs declare too small a range, and openpyxl would silently stop at its edge.
        sheet.reset_dimensions()

    def table(self) -> Table:
        return Table(self._name, list(islice(self._rows(), HEADER_WITHIN_ROWS)), self.rows_after)

    def rows_after(self, header: int, progress: Progress) -> Iterator[Row]:
        for number, cells in islice(self._rows(), header, None):
            if number > _LAST_ROW:
                raise BadInput(f"{self._name}: more rows than a sheet can hold; save it as CSV")
            yield number, cells
            if not number % ROWS_PER_PROGRESS:
                # A sheet need not say how long it is.
                known = number <= self._expected_rows
                progress(number / (self._expected_rows if known else number + 50_000))

    def _rows(self) -> Iterator[Row]:
        rows = enumerate(self._sheet.iter_rows(values_only=True), 1)
        while True:
            # In batches, so that the caller's own errors and warnings are not caught here.
            with _translate_errors(self._name):
                batch = [(n, list(map(_text, row))) for n, row in islice(rows, _ROWS_PER_BATCH)]
            if not batch:
                return
            yield from batch


def _text(value: object) -> str:
    match value:
        case None:
            return ""
        case str() | bool():
            return str(value)
        case int():
            return NumberCell(value)
        case float():
            # A spreadsheet keeps 15 digits. What follows them is noise from binary arithmetic.
            return NumberCell(f"{Decimal(f'{value:.15g}'):f}")
        case datetime():
            second = (value + timedelta(milliseconds=500)).replace(microsecond=0)
            # A day without a time is stored as its midnight, and must not pass for an instant.
            return DateCell(second.date() if second.time() == time() else second)
        case date():
            return DateCell(value)
    return str(value)
