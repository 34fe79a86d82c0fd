"""An amount as a person typed it. What it means depends on the order's currency."""

import re
from typing import Annotated, Self

from pydantic import StringConstraints

from refundry.contracts.base import Record
from refundry.contracts.money import Money, decimals

_SIGNS = {
    "$": "USD CAD AUD NZD SGD HKD MXN ARS CLP COP TWD",
    "€": "EUR",
    "£": "GBP",
    "¥": "JPY CNY",
    "₹": "INR",
}
_UNIT = r"[A-Z]{3}|[$€£¥₹]"
_DIGITS = r"[0-9][0-9., ]{0,19}"
_TYPED = re.compile(rf"({_UNIT})? ?({_DIGITS}?) ?({_UNIT})?")
# Fewer digits than a card number has, so that one typed here by mistake is never kept.
_MOST_DIGITS = 12


class TypedAmount(Record):
    """An amount as it was typed, before its currency is known.

    Only digits, separators and a currency mark are kept. No digits means it was unreadable.
    """

    digits: Annotated[str, StringConstraints(pattern=f"^{_DIGITS}$")] | None = None
    unit: Annotated[str, StringConstraints(pattern=f"^({_UNIT})$")] | None = None

    @classmethod
    def read(cls, text: str) -> Self:
        """Parses typed text. What is not an amount gives a value with no digits."""
        match = _TYPED.fullmatch(" ".join(text.upper().replace("'", " ").split()))
        if not match or sum(map(str.isdigit, match[2])) > _MOST_DIGITS:
            return cls()
        before, digits, after = match.groups()
        if before and after and after not in _SIGNS.get(before, "").split():
            return cls()
        return cls(digits=digits, unit=after or before)

    def to_money(self, currency: str) -> Money | None:
        """Returns the amount, or None if it is zero, in another currency or ambiguous."""
        return self.to_money_or_zero(currency) or None

    def to_money_or_zero(self, currency: str) -> Money | None:
        if self.digits is None:
            return None
        if self.unit and currency not in _SIGNS.get(self.unit, self.unit).split():
            return None
        major = _major_units(self.digits, decimals(currency))
        try:
            return Money.of(major, currency) if major else None
        except ValueError:
            return None


def _major_units(digits: str, places: int) -> str | None:
    if re.fullmatch(r"[1-9][0-9]{0,2}[.,][0-9]{3}", digits):
        # "1,840" and "1.840" are thousands to some people and decimals to others.
        if places == 0 or (places == 2 and "," in digits):
            return re.sub("[.,]", "", digits)
        return digits if places == 3 and "." in digits else None
    match = re.fullmatch(
        r"([0-9]+|[1-9][0-9]{0,2}([., ])[0-9]{3}(?:\2[0-9]{3})*)(?:([.,])([0-9]{1,3}))?", digits
    )
    if not match or (match[2] and match[2] == match[3]):
        return None
    return f"{re.sub('[., ]', '', match[1])}.{match[4] or 0}"
