"""Finds order numbers. Letter case and a missing `#` are spelling; nothing else is repaired."""

import re
import time
from collections.abc import Iterator
from functools import cache

import regex

from refundry.contracts.base import ORDER_NUMBER

# A number stands alone: "ORD-1001" is not found in "ORD-1001-B", "XORD-1001" or "ORD-1001.5".
_WORD = re.compile(r"#?[^\W_]+(?:(?:[-._/]|(?<=[0-9]),(?=[0-9]{3}\b))[^\W_]+)*")
_ORDER = r"order|purchase|pedido|encomenda|bestellung|bestellnummer|commande"
_NUMBER = (
    r"(?: (?:number|num|no\.?|nr\.?|id|n[úu]mero|nummer|num[ée]ro|n[°º]))?(?: (?:is|es|ist|est|é))?"
)
_AFTER_ORDER = re.compile(rf"\b(?:{_ORDER}){_NUMBER} ?[:#]? ?$", re.IGNORECASE)
_RUN_INTO_ORDER = re.compile(rf"^(?:{_ORDER})(?=[0-9])", re.IGNORECASE)
# What follows one of these is something else, however much it looks like an order number.
_AFTER_SOMETHING_ELSE = re.compile(
    r"\b(?:(?:tele|cell ?)?phone|tel\.?|telefon|tel[ée]fono|téléphone|telefone|mobile|cell|fax"
    r"|whatsapp|(?:call|reach) me(?: at| on)?|zip(?: ?code)?|post(?:al)? ?code|plz"
    r"|c[óo]d(?:e|igo) postal"
    r"|account|customer|member(?:ship)?|ticket|tracking|apt\.?|apartment|suite|unit|box|pin|sku)"
    rf"{_NUMBER} ?[:#]? ?$|\+[0-9]{{0,3}}[ -]?$",
    re.IGNORECASE,
)
# As in "Portland, OR 97201".
_AFTER_A_STATE = re.compile(r", (?!ID|NO|NR)[A-Z]{2},? $")
_AROUND_A_BARE_REPLY = " \t\n.,;:!\"'`*()[]<>"
# A shop's pattern is only ever run on one short word, and even then not for long.
_MATCH_TIMEOUT_S = 0.05
_MESSAGE_TIMEOUT_S = 2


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

    def is_one(self, text: str) -> bool:
        return self.alone(text) is not None

    def _each_in(self, prose: str) -> Iterator[str]:
        # Processor time, so that a busy machine reads a message no differently.
        deadline = time.thread_time() + _MESSAGE_TIMEOUT_S
        spelled = cache(self._spelled)
        for word in _WORD.finditer(prose):
            text = _RUN_INTO_ORDER.sub("", word[0])
            if time.thread_time() > deadline:
                raise TimeoutError
            if not ("/" in text or spelled(text, hash_optional=True)):
                continue
            before = prose[max(0, word.start() - 32) : word.start()]
            if before.endswith("@") or prose.startswith("@", word.end()):
                continue
            has_letters = any(map(str.isalpha, text))
            named = text != word[0] or _AFTER_ORDER.search(before) is not None
            elsewhere = _AFTER_SOMETHING_ELSE.search(before) or _AFTER_A_STATE.search(before)
            if elsewhere and not (named or has_letters):
                continue
            # "ORD-1001/ORD-1002" is one word, but two numbers.
            whole = spelled(text, hash_optional=named or has_letters)
            parts = [whole] if whole else [spelled(p) for p in text.split("/")]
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
