"""Finds order numbers. Letter case and a missing `#` are spelling; nothing else is repaired."""

import re
from collections.abc import Iterator

import regex

from refundry.contracts.base import ORDER_NUMBER

# A number stands alone: "ORD-1001" is not found in "ORD-1001-B", "XORD-1001" or "ORD-1001.5".
_WORD = re.compile(r"#?[^\W_]+(?:(?:[-._/]|(?<=[0-9]),(?=[0-9]{3}\b))[^\W_]+)*")
_AFTER_ORDER = re.compile(
    r"\border(?: (?:number|no\.?|nr\.?|id))?(?: is)? ?[:#]? ?$", re.IGNORECASE
)
_AROUND_A_BARE_REPLY = " \t\n.,;:!\"'`*()[]<>"
# A shop's pattern is only ever run on one short word, and even then not for long.
_MATCH_TIMEOUT_S = 0.02


class OrderNumbers:
    def __init__(self, pattern: str) -> None:
        self._exact = regex.compile(pattern, regex.ASCII)
        self._any_case = regex.compile(pattern, regex.ASCII | regex.IGNORECASE)

    def alone(self, text: str) -> str | None:
        """The number, if the text is nothing else: a form field or a bare reply."""
        try:
            return self._spelled(text.strip(_AROUND_A_BARE_REPLY), hash_optional=True)
        except TimeoutError:
            return None

    def within(self, prose: str) -> set[str]:
        try:
            return set(self._each_in(prose))
        except TimeoutError:
            return set()

    def _each_in(self, prose: str) -> Iterator[str]:
        for word in _WORD.finditer(prose):
            before = prose[max(0, word.start() - 24) : word.start()]
            if before.endswith("@") or prose.startswith("@", word.end()):
                continue
            named = _AFTER_ORDER.search(before) is not None
            # "ORD-1001/ORD-1002" is one word, but two numbers.
            whole = self._spelled(word[0], hash_optional=named)
            parts = [whole] if whole else [self._spelled(p) for p in word[0].split("/")]
            if all(parts):
                yield from filter(None, parts)

    def _spelled(self, word: str, *, hash_optional: bool = False) -> str | None:
        if not re.fullmatch(ORDER_NUMBER, word):
            return None
        # In "#ORD-1001" the sign is punctuation.
        forms = [word, word.removeprefix("#"), *([f"#{word}"] if hash_optional else [])]
        for form in forms:
            if re.fullmatch(ORDER_NUMBER, form) and self._fits(self._any_case, form):
                cases = (form, form.upper(), form.lower())
                return next((case for case in cases if self._fits(self._exact, case)), form.upper())
        return None

    @staticmethod
    def _fits(pattern: regex.Pattern[str], word: str) -> bool:
        return pattern.fullmatch(word, timeout=_MATCH_TIMEOUT_S) is not None
