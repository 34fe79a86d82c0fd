"""Finds order numbers. Letter case and a missing `#` are spelling; nothing else is repaired."""

import re
import time
from collections.abc import Iterator
from functools import cache

import regex

from refundry.contracts.base import ORDER_NUMBER

# A number stands alone: "ORD-1001" is not found in "ORD-1001-B", "XORD-1001" or "ORD-1001.5".
_WORD = re.compile(r"#?[^\W_]+(?:(?:[-._/]|(?<=[0-9]),(?=[0-9]{3}\b))[^\W_]+)*")
_ORDER = (
    r"orders?|purchase|pedidos?|encomendas?|bestellung(?:en)?|bestell(?:nummer|nr\.?)|commandes?"
)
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
_AND = re.compile(r" ?(?:,|&|,? (?:and|or|y|o|und|oder|et|ou|e)) ?", re.IGNORECASE)
_YEAR = re.compile(r"19[0-9]{2}|20[0-3][0-9]")
_BEFORE_A_YEAR = re.compile(
    r"\b(?:in|since|until|of|from|year|christmas|summer|winter|spring|autumn|fall|seit|im|jahr|en"
    r"|de|del|desde|depuis|em|(?:jan|f[eé][bv]|m[aä]r|a[pbv]r|ma[iy]|ju[nli]|aug|ao[uû]|ago|sep|set"
    r"|o[ckt]t|out|nov|d[eéi][cz])\w*\.?(?: [0-9]{1,2}\w{0,2})?|the|my),? $|© ?$",
    re.IGNORECASE,
)
_BEFORE_A_FIGURE = re.compile(
    r"(?:[$€£¥₹] ?|\b(?:usd|eur|gbp|inr|rs\.?|paid|costs?|model+[eo]?|series|size|ext\.?|room|flat"
    r"|code|ending(?: in| with)?|call(?: me)?(?: at| on)?|pin ?code|cep|cp|\w*stra(?:ß|ss)e):? "
    r"|(?<![0-9#])[0-9]{2,3}\)?[ -](?:[0-9]{3,4}[ -])?|\b0[0-9]+\)?[ -]|[Xx*]{4} ?)$",
    re.IGNORECASE,
)
_AFTER_A_FIGURE = re.compile(
    r" ?(?:[$€£¥₹%]|(?i:usd|eur|gbp|euros?|d[oó]l+ar\w*|pounds?|rupees|reais|yen|mm|cm|ml|kg|g|w"
    r"|watts?|mah|rpm|km|miles|pieces?|pcs|teile|times|points|hrs|uhr|lumens?|series)\b)"
    r"|[ -][0-9]{3,}\b"
    r"|(?: [A-Z][\w.]*){1,3} (?i:st|street|rd|road|ave|avenue|lane|drive|blvd|way|court)\b"
)
_REACH = 40
_LONGEST_FIELD = 200
_AROUND_A_BARE_REPLY = " \t\n.,;:!\"'`*()[]<>"
# A shop's pattern is only ever run on one short word, and even then not for long.
_MATCH_TIMEOUT_S = 0.05
_MESSAGE_TIMEOUT_S = 2


class OrderNumbers:
    """Finds the numbers that match one shop's order pattern in what a customer wrote."""

    def __init__(self, pattern: str) -> None:
        self._exact = regex.compile(pattern, regex.ASCII)
        self._any_case = regex.compile(pattern, regex.ASCII | regex.IGNORECASE)

    def alone(self, text: str) -> str | None:
        """Returns the number, if the text is nothing else: a form field or a bare reply."""
        try:
            return self._normalized(text.strip(_AROUND_A_BARE_REPLY), hash_optional=True)
        except TimeoutError:
            return None

    def in_field(self, text: str) -> str | None:
        """Returns the number in the form's order field, where it may have a label: "Order 2651"."""
        found = {n for n in self.within(text[:_LONGEST_FIELD]) if any(map(str.isdigit, n))}
        return self.alone(text) or (found.pop() if len(found) == 1 else None)

    def within(self, prose: str, signature: str = "") -> set[str]:
        """Returns the marked numbers, or else the plain ones that can be nothing else."""
        found = self._find(prose)
        marked = {number for number, is_marked in found + self._find(signature) if is_marked}
        return marked or {number for number, _ in found}

    def marked(self, prose: str) -> set[str]:
        """Returns the numbers that have a `#` or letters, or that are called an order."""
        return {number for number, is_marked in self._find(prose) if is_marked}

    def is_one(self, text: str) -> bool:
        return self.alone(text) is not None

    def _find(self, prose: str) -> list[tuple[str, bool]]:
        try:
            return list(self._each_in(prose))
        except TimeoutError:
            return []

    def _each_in(self, prose: str) -> Iterator[tuple[str, bool]]:
        """Yields each number, and whether it is marked as an order's."""
        # Processor time, so that a busy machine reads a message no differently.
        deadline = time.thread_time() + _MESSAGE_TIMEOUT_S
        normalized = cache(self._normalized)
        last_marked = -1
        for word in _WORD.finditer(prose):
            text = _RUN_INTO_ORDER.sub("", word[0])
            if time.thread_time() > deadline:
                raise TimeoutError
            if not ("/" in text or normalized(text, hash_optional=True)):
                continue
            before = prose[max(0, word.start() - _REACH) : word.start()]
            after = prose[word.end() : word.end() + _REACH]
            if before.endswith("@") or after.startswith("@"):
                continue
            has_letters = any(map(str.isalpha, text))
            listed = last_marked >= 0 and _AND.fullmatch(prose, last_marked, word.start())
            called = text != word[0] or _AFTER_ORDER.search(before) is not None
            elsewhere = _AFTER_SOMETHING_ELSE.search(before) or _AFTER_A_STATE.search(before)
            if elsewhere and not (called or has_letters):
                continue
            is_marked = called or has_letters or text.startswith("#")
            if not is_marked and _is_another_figure(before, text, after):
                continue
            # "ORD-1001/ORD-1002" is one word, but two numbers.
            whole = normalized(text, hash_optional=True)
            parts = [whole] if whole else [normalized(part) for part in text.split("/")]
            if all(parts):
                last_marked = word.end() if is_marked or listed else -1
                yield from ((part, last_marked >= 0) for part in parts if part)

    def _normalized(self, word: str, *, hash_optional: bool = False) -> str | None:
        """Returns the word as the shop's pattern spells it, or None if it does not match."""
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


def _is_another_figure(before: str, digits: str, after: str) -> bool:
    """Returns whether the words around it make it a sum, year, size, phone number or address."""
    is_year = _YEAR.fullmatch(digits) and _BEFORE_A_YEAR.search(before)
    return bool(is_year or _BEFORE_A_FIGURE.search(before) or _AFTER_A_FIGURE.match(after))
