"""Separates a table's data rows from totals and remarks, and refuses rows with shifted cells."""

import re
from collections.abc import Iterator

from refundry.admin.statements.amounts import is_amount
from refundry.admin.statements.cells import Progress, Row, Table, clean_text
from refundry.admin.statements.currencies import possible_codes
from refundry.admin.statements.date_formats import parse_date_time
from refundry.admin.statements.layouts import Layout, normalise_words
from refundry.contracts.documents import BadInput

_TOTAL = re.compile(
    r"(?:\w+ )?(?:(?:sub|grand)?totals?|sum|(?:zwischen|gesamt)?summe|gesamt|totale|totaal"
    r"|(?:opening|closing|starting|ending) balance)(?: .*)?"
)
_LABELS = frozenset(
    spell(label) + colon
    for label in ("total", "totals", "subtotal", "grand total", "sum", "summe", "gesamt")
    for spell in (str.lower, str.upper, str.title, str.capitalize)
    for colon in ("", ":")
)
_REST_OF_A_NUMBER = re.compile(r"(?:[0-9]{1,3}|[0-9]{3}\.[0-9]+)[-)]?")


def data_rows(table: Table, layout: Layout, progress: Progress) -> Iterator[Row]:
    """Yields the rows that record a transaction, each with a cell under every header."""
    width, at, amount = len(layout.headers), layout.at, layout.amount
    widths = _RowWidthCheck(table, layout)
    unlabelled_total: Row | None = None
    for row in table.rows_after(layout.row, progress):
        number, cells = row
        found = len(cells)
        if found < width:
            cells += [""] * (width - found)
        if not (cells[amount] and cells[at][:1].isdigit()) or cells[0] in _LABELS:
            if _is_filler(cells, layout):
                continue
            if _is_unlabelled_total(cells, layout):
                unlabelled_total = unlabelled_total or row
                continue
        if unlabelled_total:
            # Above an entry it is no total, but an entry that lacks its date.
            yield unlabelled_total
            unlabelled_total = None
        if found != widths.usual or found > width:
            widths.check(number, cells, found)
        widths.last = number
        yield row
    widths.check_end()


def _is_filler(cells: list[str], layout: Layout) -> bool:
    """Tells whether a row is empty, a labelled total, a remark, or the header again."""
    dated = parse_date_time(cells[layout.at]) is not None
    if dated and cells[layout.amount]:
        # In a column of descriptions, "Total" may be a customer's name.
        return cells[0] in _LABELS and 0 in _identifying_columns(layout)
    filled = [text for text in map(clean_text, cells) if text]
    if not filled:
        return True
    labels = [text for text in filled if not (is_amount(text) or possible_codes(text))]
    if labels and _TOTAL.fullmatch(normalise_words(labels[0])):
        return len(labels) == 1 or (len(labels) == 2 and labels[1] != clean_text(cells[layout.at]))
    if normalise_words(cells[layout.at]) == normalise_words(layout.headers[layout.at]):
        return list(map(normalise_words, filled)) == [
            normalise_words(name) for name in layout.headers if clean_text(name)
        ]
    # A line with another delimiter, or what is left of a cut row, also fills few cells.
    unsplit = max(filled[0].count(mark) for mark in ",;|") >= 3 or cells[0].count("\t") >= 2
    prose = " " in filled[0] or not any(map(str.isdigit, filled[0]))
    like_an_entry = is_amount(cells[layout.amount]) or (dated and len(layout.headers) <= 4)
    return (
        len(filled) <= 2 and prose and not (unsplit or like_an_entry or parse_date_time(filled[0]))
    )


def _is_unlabelled_total(cells: list[str], layout: Layout) -> bool:
    if clean_text(cells[layout.at]) or any(
        clean_text(cells[column]) for column in _identifying_columns(layout)
    ):
        return False
    return any(map(is_amount, cells))


def _identifying_columns(layout: Layout) -> list[int]:
    ids = (layout.refund_id, layout.any_id, layout.source, layout.payment_id, layout.order)
    return [c for c in (*ids, layout.key, layout.category, layout.type) if c is not None]


class _RowWidthCheck:
    """Refuses a row in which an unquoted delimiter has moved cells under the wrong headers.

    Some programs drop a row's empty last cells and some end each row with a delimiter, so a
    row may differ from the header. A workbook has no delimiters, and nothing to check.
    """

    def __init__(self, table: Table, layout: Layout) -> None:
        self._table = table
        self._layout = layout
        self._first_row = 0
        self._first_unusual_row: int | None = None
        self.usual = 0
        self.last = 0

    def check(self, number: int, cells: list[str], found: int) -> None:
        if self._table.delimiter is None:
            return
        width = len(self._layout.headers)
        if not self.usual:
            self.usual, self._first_row = found, number
        if found > width and (found != self.usual or self._has_shifted_cells(cells)):
            raise self._too_wide(number)
        if found < self.usual:
            if self.usual > width:
                raise self._too_wide(self._first_row)
            self._first_unusual_row = self._first_unusual_row or number

    def check_end(self) -> None:
        full = self.usual == len(self._layout.headers)
        if self._table.ends_mid_line and full and self._first_unusual_row == self.last:
            raise BadInput(
                f"{self._table.name}, row {self.last}: the file ends in the middle of this row;"
                " export it again"
            )

    def _has_shifted_cells(self, cells: list[str]) -> bool:
        amount = self._layout.amount
        split = cells[amount].lstrip("-(").isdigit() and self._table.delimiter == ","
        if split and _REST_OF_A_NUMBER.fullmatch(cells[amount + 1]):
            return True
        return any(map(str.strip, cells[len(self._layout.headers) :]))

    def _too_wide(self, number: int) -> BadInput:
        return BadInput(
            f"{self._table.name}, row {number}: more cells than the header's"
            f" {len(self._layout.headers)}; put quotation marks around any amount or text that"
            f" contains {self._table.delimiter!r}"
        )
