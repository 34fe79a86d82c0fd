"""Parses amounts in major units, with either decimal mark, and never rounds or guesses."""

import re
from functools import lru_cache
from typing import NamedTuple

from refundry.admin.statements import currencies
from refundry.admin.statements.cells import InvalidCell, NumberCell, clean_text, quote_if_safe
from refundry.contracts.money import MAX_MINOR_UNITS, Money, decimals

_MINUS = "-\u2212\u2010\u2011\u2012\u2013\u2014"
# Nearly every amount looks like -1250.00 or 1.250,00, and is spared the general reading.
_USUAL = re.compile(r"(-?)([0-9]{1,15}|[1-9][0-9]{0,2}([.,])[0-9]{3})(?!\3)([.,])([0-9]{1,2})")
_PARTS = re.compile(r"([^0-9]*?)((?<![^\W\d])[.,][0-9]+|[0-9](?:[0-9.,' ]*[0-9])?)([^0-9]*)")
_EXPONENT = re.compile(r"[0-9][Ee][-+]?[0-9]")
_AROUND = re.compile(r"[-+() ]|\b(?:CR|DR)\b", re.IGNORECASE)
_NEGATIVE = re.compile(r"[-(]|\bDR\b", re.IGNORECASE)
_PLAIN_FORMS = str.maketrans(dict.fromkeys(_MINUS, "-") | dict.fromkeys("\u2019\u02bc", "'"))
# Groups of three, or India's groups of two before the last three.
_WHOLE = r"[0-9]*|[1-9][0-9]{0,2}(?P<gap>[%s' ])(?:(?:[0-9]{3}(?P=gap))*|(?:[0-9]{2}(?P=gap))+)"
_NUMBER = {
    mark: re.compile(rf"(?P<whole>{_WHOLE % other}[0-9]{{3}})(?:[{mark}](?P<fraction>[0-9]+))?")
    for mark, other in (".,", ",.")
}
_MARK_NAMES = {".": "point", ",": "comma"}
# Far less than any minor unit, and far more than a sum of binary floats is off by.
_NOISE_PLACES = 9


class _AmountParts(NamedTuple):
    """An amount's text, split up. `candidates` has its digits under each decimal mark that fits."""

    candidates: dict[str, tuple[str, str]]
    negative: bool
    sign: str


@lru_cache(maxsize=1024)
def _split_amount(cell: str) -> _AmountParts | None:
    """Splits a cell into digits, sign and currency sign. Returns None if it is no amount."""
    if usual := _USUAL.fullmatch(cell):
        whole = usual[2].replace(".", "").replace(",", "")
        return _AmountParts({usual[4]: (whole, usual[5])}, bool(usual[1]), "")
    parts = _PARTS.fullmatch(clean_text(cell).translate(_PLAIN_FORMS)) if len(cell) <= 64 else None
    if not parts:
        return None
    # In "30,-" the dash stands for no cents.
    before, after = parts[1], re.sub(r"^[.,]--?", "", parts[3])
    around = f"{before} {after}"
    signs = _AROUND.sub(" ", around).split()
    meanings = [set(currencies.possible_codes(sign)) for sign in signs]
    if around.count("(") != around.count(")") or (signs and not set.intersection(*meanings)):
        return None
    candidates = {
        mark: (re.sub("[^0-9]", "", number["whole"]), number["fraction"] or "")
        for mark, pattern in _NUMBER.items()
        if (number := pattern.fullmatch(parts[2]))
    }
    sign = min(signs, key=lambda sign: len(currencies.possible_codes(sign)), default="")
    negative = _NEGATIVE.search(around) is not None
    return _AmountParts(candidates, negative, sign) if candidates else None


def is_amount(cell: str) -> bool:
    return _split_amount(cell) is not None


def is_negative(cell: str) -> bool:
    written = _split_amount(cell)
    return written is not None and written.negative


class AmountParser:
    """Parses a file's amounts, once it has observed them all: "5.60" settles a "1,234"."""

    def __init__(self, decimal: str | None) -> None:
        self._hint = decimal
        self._first_rows: dict[str, int] = {}

    def observe(self, row: int, cell: str) -> None:
        """Notes the decimal mark of a cell that can be read only one way."""
        if cell[-3:-2] in self._first_rows or not cell or isinstance(cell, NumberCell):
            return
        written = _split_amount(cell)
        if written and len(written.candidates) == 1:
            self._first_rows.setdefault(next(iter(written.candidates)), row)

    def read(self, cell: str, stated_currency: str) -> Money:
        """Returns the amount without its sign, or raises `InvalidCell`."""
        written = _split_amount(cell)
        if written is None:
            if not clean_text(cell):
                raise InvalidCell("a refund has no amount; fill it in")
            if _EXPONENT.search(cell):
                raise InvalidCell(
                    f"{quote_if_safe(cell)} is in scientific notation, which hides rounding;"
                    " format the column as a number with all its decimals"
                )
            raise InvalidCell(f"{quote_if_safe(cell)} is not an amount; write it like 1250.00")
        whole, fraction = self._digits(cell, written.candidates)
        currency = _currency(stated_currency, written.sign)
        places = decimals(currency)
        minor = int(whole + fraction[:places].ljust(places, "0") or "0")
        if fraction[places:].strip("0"):
            # The noise of a binary float also reaches CSV, through programs that print it whole.
            excess = set(fraction[places:_NOISE_PLACES])
            if len(fraction) <= _NOISE_PLACES or excess not in ({"0"}, {"9"}):
                raise InvalidCell(
                    f"{quote_if_safe(cell)} has more decimals than {currency} allows, and is not"
                    " rounded; write the amount that was paid"
                )
            minor += excess == {"9"}
        if minor > MAX_MINOR_UNITS:
            raise InvalidCell(f"{quote_if_safe(cell)} is too large for a refund")
        return Money(minor=minor, currency=currency)

    def _digits(self, cell: str, candidates: dict[str, tuple[str, str]]) -> tuple[str, str]:
        """Chooses the decimal mark, and returns the whole and the fractional digits."""
        if isinstance(cell, NumberCell) and "." in candidates:
            return candidates["."]
        if self._hint:
            if self._hint not in candidates:
                raise InvalidCell(
                    f"{quote_if_safe(cell)} cannot have a decimal {_MARK_NAMES[self._hint]};"
                    " correct the cell or --decimal"
                )
            return candidates[self._hint]
        if len(candidates) == 1 or candidates["."] == candidates[","]:
            return next(iter(candidates.values()))
        if len(self._first_rows) == 1:
            return candidates[next(iter(self._first_rows))]
        if self._first_rows:
            raise InvalidCell(
                f"{quote_if_safe(cell)} can be read two ways, since row {self._first_rows['.']}"
                f" has a decimal point and row {self._first_rows[',']} a decimal comma; use one"
                " mark throughout, and name it with --decimal"
            )
        raise InvalidCell(
            f"{quote_if_safe(cell)} may hold thousands or decimals, and no other amount tells"
            " which; pass --decimal . or --decimal ,"
        )


_currency = lru_cache(maxsize=256)(currencies.resolve)
