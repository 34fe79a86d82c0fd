"""Reads CSV and other delimited text, a row at a time."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from refundry.admin.statements.cells import (
    HEADER_WITHIN_ROWS,
    ROWS_PER_PROGRESS,
    Progress,
    Row,
    Table,
)
from refundry.contracts.documents import BadInput, detect_encoding

DELIMITERS = ",;\t|"
MAX_ROW_CHARACTERS = 2**20
_TOP_BYTES = 2**18
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t|]*(?:\r\n?|\n)', re.IGNORECASE)
_DATE_LIKE = re.compile(r"[0-9][-/. ]\w{1,9}[-/., ]+[0-9]{2}|[0-9]{8}")


def candidate_tables(path: Path, *, has_prose: bool = False) -> list[Table]:
    """Returns the file as each delimiter would split it. The header tells which is right.

    With `has_prose`, a cell may hold many lines, dates and delimiters.
    """
    with path.open("rb") as file:
        start = file.read(_TOP_BYTES)
        file.seek(max(0, path.stat().st_size - 4))
        ends_mid_line = not file.read().rstrip(b"\0").endswith((b"\r", b"\n"))
    encoding = detect_encoding(_first_non_ascii_block(path) or start, str(path))
    text = start.decode(encoding, "replace")
    if not text.strip():
        raise BadInput(f"{path}: the file is empty")
    # A spreadsheet obeys this line and does not show it, so it has no row number.
    sep = _SEP_LINE.match(text)
    text = text[sep.end() :] if sep else text
    declared = sep[1] if sep and sep[1] not in '"\r ' else ""
    tables = []
    for delimiter in dict.fromkeys(declared + DELIMITERS):
        top, lines = _first_rows(text, delimiter)
        last_lines = [n + bool(sep) for n in lines]
        body = _DelimitedRows(path, encoding, delimiter, top, last_lines, has_prose)
        tables.append(Table(str(path), top, body.rows_after, delimiter, ends_mid_line))
    return tables


def _first_non_ascii_block(path: Path) -> bytes:
    """Returns the part of a file that shows its encoding. The first accent may be on any row."""
    with path.open("rb") as file:
        while block := file.read(_TOP_BYTES):
            if not block.isascii():
                return block + file.read(4)  # The rest of a character that the block cuts.
    return b""


def _first_rows(text: str, delimiter: str) -> tuple[list[Row], list[int]]:
    """Returns the first rows, and the line on which each ends. A title may be quoted anyhow."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    rows, lines = [], []
    with suppress(csv.Error):
        for row in enumerate(islice(reader, HEADER_WITHIN_ROWS), 1):
            rows.append(row)
            lines.append(reader.line_num)
    return rows, lines


@dataclass(frozen=True)
class _DelimitedRows:
    """Streams the rows below a header, and refuses broken quoting."""

    path: Path
    encoding: str
    delimiter: str
    top: list[Row]
    last_lines: list[int]
    has_prose: bool

    def rows_after(self, header: int, progress: Progress) -> Iterator[Row]:
        size = max(1, self.path.stat().st_size)
        width = len(self.top[header - 1][1])
        number, room, line_number = header, MAX_ROW_CHARACTERS, 0
        raw = self.path.open("rb")
        with io.TextIOWrapper(raw, self.encoding, "replace", newline="") as file:

            def lines() -> Iterator[str]:
                nonlocal room
                while line := file.readline(room):
                    room -= len(line)
                    if not room:
                        raise csv.Error
                    # Old DOS programs end a file with Ctrl-Z; a joined file has marks inside.
                    yield line.strip("\ufeff\x1a")

            for _ in range(self.last_lines[header - 1]):
                file.readline(MAX_ROW_CHARACTERS)
            reader = csv.reader(
                lines(), delimiter=self.delimiter, skipinitialspace=True, strict=True
            )
            try:
                for cells in reader:
                    line_number += 1
                    if reader.line_num != line_number and not self.has_prose:
                        line_number = reader.line_num
                        self._refuse_rows_inside_cell(cells, width)
                    number, room = number + 1, MAX_ROW_CHARACTERS
                    yield number, cells
                    if not number % ROWS_PER_PROGRESS:
                        progress(raw.tell() / size)
            except csv.Error:
                raise BadInput(
                    f"{self.path}, row {number + 1}: a quotation mark is out of place or never"
                    " closed, or the row is far too long; mend the row or export the file again"
                ) from None

    def _refuse_rows_inside_cell(self, cells: list[str], width: int) -> None:
        """Refuses a cell that holds whole rows, as two stray quotation marks make in valid CSV."""
        for cell in cells:
            spans_lines = "\n" in cell or "\r" in cell
            if spans_lines and cell.count(self.delimiter) >= width - 1 and _DATE_LIKE.search(cell):
                raise csv.Error
