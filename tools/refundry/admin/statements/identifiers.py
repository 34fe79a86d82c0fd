"""Parses ids and order numbers. A message never quotes one: the cell may hold anything."""

import re

from refundry.admin.statements.cells import DateCell, InvalidCell, NumberCell, clean_text
from refundry.contracts import ids
from refundry.contracts.base import ORDER_NUMBER, REFERENCE

STRIPE_REFUNDS = ("re_", "pyr_")
STRIPE_PAYMENTS = ("ch_", "py_")

_REFERENCE = re.compile(REFERENCE)
_ORDER = re.compile(ORDER_NUMBER)
_PREFIXED = re.compile(r"[a-z]{2,4}_[A-Za-z0-9_]{1,100}")
_EMPTY_MARKERS = {"", "-", "--", "\u2013", "\u2014", "n/a", "na", "null", "none", "nan", "\\n"}
_MANGLED = re.compile(r"[0-9]+(?:[.,][0-9]+e[-+]?|e\+)[0-9]+|#n/a|#+", re.IGNORECASE)
_AS_A_FLOAT = re.compile(r"([0-9]+)[.,]00?")
_WITH_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}([.,' ])[0-9]{3}(?:\1[0-9]{3})*")
_DIGITS_A_SPREADSHEET_KEEPS = 15
_SIXTEEN_DIGITS = re.compile(r"([0-9](?:[.,'\s]?[0-9]{3}){5})(?:[.,]00?)?")
_LARGEST_EXACT_FLOAT = 2**53
# So many true ids all end in 0 once in a million files.
_ENOUGH_ZEROS = 6
_ROUNDED = (
    "a spreadsheet has turned {} into a rounded number, a date or an error;"
    " use the file as it was exported, or import this column as text"
)


class LongIds:
    """Tells from a whole column whether a spreadsheet has rounded its ids of 16 digits."""

    def __init__(self) -> None:
        self._ending_in_zero = 0
        self._intact = False

    def observe(self, cell: str) -> None:
        if digits := _long_number(cell):
            self._ending_in_zero += digits.endswith("0")
            self._intact |= not digits.endswith("0")

    def reference(self, cell: str) -> str | None:
        """Returns the id in a cell of the column, as `reference` does."""
        if digits := _long_number(cell):
            if self._intact and int(digits) <= _LARGEST_EXACT_FLOAT:
                return digits
            if not self._intact and self._ending_in_zero >= _ENOUGH_ZEROS:
                raise InvalidCell(_ROUNDED.format("an id"))
        return reference(cell)


def _long_number(cell: str) -> str | None:
    """Returns a whole number's 16 digits, without what a number format has added."""
    number = _SIXTEEN_DIGITS.fullmatch(cell)
    return re.sub("[^0-9]", "", number[1]) if number else None


def reference(cell: str) -> str | None:
    """Returns a provider's id for a refund or a payment, or None if the cell is empty."""
    return cell if _PREFIXED.fullmatch(cell) else _parse_id(cell, _REFERENCE, "an id")


def order(cell: str) -> str | None:
    """Returns an order number, or None if the cell is empty."""
    return _parse_id(cell, _ORDER, "an order number")


def invoice(cell: str) -> str | None:
    """Returns the shop's own text about a payment, if it has the form of an order number."""
    text = clean_text(cell)
    plausible = _ORDER.fullmatch(text) and any(map(str.isdigit, text))
    numeric = any(form.fullmatch(text) for form in (_MANGLED, _AS_A_FLOAT, _WITH_THOUSANDS))
    return order(cell) if plausible or numeric else None


def key(cell: str) -> str | None:
    """Returns the cell if it is one of Refundry's keys. Other references are free text."""
    if "po_" not in cell:
        return None
    if ids.payout_of(cell):
        return cell
    text = clean_text(cell)
    return text if ids.payout_of(text) else None


def _parse_id(cell: str, shape: re.Pattern[str], what: str) -> str | None:
    """Undoes a spreadsheet's formatting of an id, and refuses one that has lost digits."""
    text = clean_text(cell)
    if text.lower() in _EMPTY_MARKERS:
        return None
    if as_a_float := _AS_A_FLOAT.fullmatch(text):
        text = as_a_float[1]
    grouped = _WITH_THOUSANDS.fullmatch(text)
    if grouped and not isinstance(cell, NumberCell):
        if grouped[1] != ".":
            text = text.replace(grouped[1], "")
        elif cell.strip() == text:
            raise InvalidCell(
                f"{what} seems to have been given thousands separators; remove them,"
                " or put an apostrophe before it if the points belong to it"
            )
    was_a_number = as_a_float or grouped or isinstance(cell, NumberCell)
    lost_digits = was_a_number and len(text) > _DIGITS_A_SPREADSHEET_KEEPS
    fractional = isinstance(cell, NumberCell) and "." in text
    if lost_digits or fractional or isinstance(cell, DateCell) or _MANGLED.fullmatch(text):
        raise InvalidCell(_ROUNDED.format(what))
    if not shape.fullmatch(text):
        raise InvalidCell(f"not {what}: it is too long, or has spaces or unusual signs; correct it")
    return text
