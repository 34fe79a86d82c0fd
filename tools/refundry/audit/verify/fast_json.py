"""Parses a record, and picks the fastest writer that gives its canonical JSON exactly.

msgspec is several times as fast as the standard library, but it writes floats and characters beyond
printable ASCII differently. So it takes only lines that have neither, which is nearly all of them.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

import msgspec

from refundry.contracts.base import canonical, canonical_record

CanonicalWriter = Callable[[object], bytes]


def _refuse_float(text: str) -> NoReturn:
    raise ValueError(text)


_decode = msgspec.json.Decoder(float_hook=_refuse_float).decode


def parse(text: str) -> tuple[Any, CanonicalWriter]:
    """Returns what `json.loads` would, and a function that equals `canonical` on any part of it."""
    if text.isascii() and "\x7f" not in text and "\\u" not in text:
        with suppress(msgspec.DecodeError, ValueError):
            return _decode(text), canonical_record
    return json.loads(text), canonical
