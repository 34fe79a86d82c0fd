"""Tells from its content what kind of file a statement is, and finds the table in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from refundry.admin.statements import delimited, layouts, workbook
from refundry.admin.statements.cells import HEADER_WITHIN_ROWS, InvalidCell, Table
from refundry.admin.statements.layouts import Layout
from refundry.contracts.documents import BadInput

_REFUSED = {
    b"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password; save it as CSV or xlsx",
    b"%PDF": "a PDF; export the statement as CSV or xlsx",
    b"\x1f\x8b": "a gzip archive; unpack it first",
    b"<?xml": "XML, not a table; open it in a spreadsheet and save it as CSV or xlsx",
    b"<html": "a web page; open it in a spreadsheet and save it as CSV or xlsx",
    b"<!DOCTYPE": "a web page; open it in a spreadsheet and save it as CSV or xlsx",
}


@contextmanager
def open_table(path: Path) -> Iterator[tuple[Table, Layout]]:
    """Opens a CSV file or a workbook, and yields its one table that has a known header."""
    # A pipe cannot be read twice.
    if path.exists() and not path.is_file():
        raise BadInput(f"{path}: not a regular file; save the statement as one")
    with path.open("rb") as file:
        start = file.read(16)
    for signature, cause in _REFUSED.items():
        if start.startswith(signature):
            raise BadInput(f"{path}: {cause}")
    if not start.startswith(b"PK\x03\x04"):
        yield _find_headers(path, delimited.candidate_tables(path))[0]
        return
    with workbook.sheets(path) as sheets:
        found = _find_headers(path, sheets)
        if len(found) > 1:
            other = found[1][0].name.removeprefix(f"{path}, ")
            raise BadInput(
                f"{found[0][0].name}: {other} also looks like a statement;"
                " keep one, or save the right one as CSV"
            )
        yield found[0]


def _find_headers(path: Path, tables: list[Table]) -> list[tuple[Table, Layout]]:
    found = []
    nearest = (1.0, f"{path}: no header in the first {HEADER_WITHIN_ROWS} rows; {layouts.EXPECTED}")
    for table in tables:
        for number, cells in table.top:
            try:
                found.append((table, layouts.recognise(number, cells)))
                break
            except layouts.NotAHeader as miss:
                if miss.matched_columns > nearest[0]:
                    nearest = (miss.matched_columns, f"{table.name}, row {number}: {miss}")
            except InvalidCell as cause:
                raise BadInput(f"{table.name}, row {number}: {cause}") from None
    if not found:
        raise BadInput(nearest[1])
    return found
