"""Defines the numbered rows of text that every kind of statement file is read into."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

Row = tuple[int, list[str]]
Progress = Callable[[float], None]

# Titles and notes may stand above the header, but not without end.
HEADER_WITHIN_ROWS = 100
ROWS_PER_PROGRESS = 4096

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u202a\u202b\u202c\u2060"))
# Only these: full normalisation would also turn a footnote mark into a digit.
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_AS_TYPED = _INVISIBLE | _FULL_WIDTH
_KEPT_AS_TEXT = re.compile(r"""="(.*)"|'(.*)""")


class NumberCell(str):
    """A workbook's number. Its point is a decimal point, whatever its owner's language."""

    __slots__ = ()


class DateCell(str):
    """A workbook's date, in ISO 8601."""

    __slots__ = ()


class InvalidCell(Exception):
    """A cell cannot be read. The message has the cause and the fix; the caller adds the row."""


@dataclass(frozen=True)
class Table:
    """One way to read a file: a sheet of a workbook, or text split at one delimiter."""

    name: str
    top: list[Row]
    rows_after: Callable[[int, Progress], Iterator[Row]]
    delimiter: str | None = None
    ends_mid_line: bool = False


def clean_text(cell: str) -> str:
    """Strips padding, and the wrapping that stops a spreadsheet from converting a value."""
    text = " ".join((cell if cell.isascii() else cell.translate(_AS_TYPED)).split())
    wrapped = _KEPT_AS_TEXT.fullmatch(text)
    return (wrapped[1] or wrapped[2] or "").strip() if wrapped else text


def quote_if_safe(cell: str) -> str:
    """Quotes an amount or a date for a message, unless the cell may be about a person."""
    text = clean_text(cell)
    letters, digits = sum(map(str.isalpha, text)), sum(map(str.isdigit, text))
    harmless = len(text) <= 32 and letters <= digits + 1 and text.isprintable() and "@" not in text
    return f'"{text}"' if digits and harmless else "the cell"
