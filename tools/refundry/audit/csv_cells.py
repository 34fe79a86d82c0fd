"""Escapes CSV cells, so that a spreadsheet shows them as they are and never runs them."""

import re

_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")
_STARTS_A_FORMULA = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def escape_cell(text: str) -> str:
    """Puts an apostrophe before text that could be a formula. A negative number stays a number."""
    risky = text.lstrip().startswith(_STARTS_A_FORMULA) or text.startswith(("\t", "\r", "\n"))
    return f"'{text}" if risky and not _NUMBER.fullmatch(text) else text
