"""Cells that a spreadsheet shows as they are, and never runs."""

import re

_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")
_STARTS_A_FORMULA = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def safe(text: str) -> str:
    """A negative number stays a number."""
    risky = text.lstrip().startswith(_STARTS_A_FORMULA) or text.startswith(("\t", "\r", "\n"))
    return f"'{text}" if risky and not _NUMBER.fullmatch(text) else text
