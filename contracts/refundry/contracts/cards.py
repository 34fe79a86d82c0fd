"""Masks card numbers, so that none reaches Kafka or a model."""

import re
import unicodedata
from collections.abc import Callable

# Digits of any script, perhaps in groups. Invisible characters may sit between them.
_GAP = r"[ \t.\-\u00a0\u00ad\u200b-\u200f\u2010-\u2015\u2060\u3000\ufeff]"
_RUN = re.compile(rf"\d+(?:{_GAP}{{1,3}}\d+)*")
_GROUP = re.compile(r"\d+")
_MAJOR_CARD = re.compile(r"(?:4[0-9]{3}|5[1-5][0-9]{2}|6011)[0-9]{12}|3[47][0-9]{13}")
_LENGTHS = range(13, 20)


def mask_card_numbers(text: str, is_order: Callable[[str], bool] = lambda _: False) -> str:
    """Replaces the digits of each card number in the text with X.

    A long order number passes the card check one time in ten, so those are spared.

    One that has the very shape of a major card is not.
    """
    return _RUN.sub(lambda run: _without_cards(run[0], is_order), text)


def _without_cards(run: str, is_order: Callable[[str], bool]) -> str:
    """Masks the card numbers in one run of digits.

    An expiry date or a security code often follows, so any stretch of groups may be the card.
    """
    groups = list(_GROUP.finditer(run)) if len(run) >= _LENGTHS.start else []
    hidden = list(run)
    for first in range(len(groups)):
        digits = ""
        for group in groups[first : first + _LENGTHS.stop]:
            digits += group[0]
            if len(digits) >= _LENGTHS.stop:
                break
            written = run[groups[first].start() : group.end()]
            if _is_card(digits) and (_MAJOR_CARD.fullmatch(digits) or not is_order(written)):
                hidden[groups[first].start() : group.end()] = _GROUP.sub(
                    lambda m: "X" * len(m[0]), written
                )
    return "".join(hidden)


def _is_card(digits: str) -> bool:
    """Returns whether the digits have a card's length, first digit and Luhn checksum."""
    if len(digits) not in _LENGTHS:
        return False
    values = [unicodedata.digit(digit) for digit in digits]
    doubled = (sum(divmod(value * 2, 10)) for value in values[-2::-2])
    return 2 <= values[0] <= 6 and (sum(values[::-2]) + sum(doubled)) % 10 == 0
