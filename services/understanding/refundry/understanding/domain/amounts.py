"""Reads how much a customer asks to have back, as opposed to how much they paid."""

import re

from refundry.contracts.typed_amount import TypedAmount
from refundry.understanding.domain.vocabulary import affirmed, either, flat, words_for

_DIGITS = r"[0-9]{1,3}(?: [0-9]{3})+(?:[.,][0-9]{2})?|[0-9](?:[0-9.,]{0,12}[0-9])?"
_CURRENCIES = {
    r"r\$|reais": "BRL",
    r"us ?\$": "USD",
    "dollars?|dolar(?:es)?|bucks": "$",
    "euros?": "€",
    "pounds?|quid|pfund|libras?|livres?": "£",
    r"rupees?|rs\.?": "₹",
}
_UNIT = "|".join([*_CURRENCIES, "[$€£¥₹]|usd|eur|gbp|cad|aud|nzd|chf|brl|mxn|inr|jpy"])
_MONEY = re.compile(
    rf"(?<![\w#.,])(?:(?:{_UNIT}) ?(?:{_DIGITS})(?: (?:usd|cad|aud|nzd))?"
    rf"|[0-9]+€[0-9]{{2}}|(?:{_DIGITS}) ?(?:,- ?)?(?:{_UNIT})"
    rf"|(?:{either('number_word')})(?:[ -]\w+)? (?:{_UNIT})|[0-9]+[.,][0-9]{{2}}(?![.,]?[0-9])"
    rf"|(?:(?<=refund )|(?<=refund me )|(?<=refund of ))[0-9]{{1,3}}"
    r"(?= ?(?:[.,!](?!\d)|$|please|is |would |of the price))"
    r")(?!\w)"
)
_SHARE = re.compile(
    rf"(?<![\w.,])([0-9]{{1,3}}(?:[.,][0-9]+)?) ?(?:%|{either('percent')})"
    rf"|{words_for('half').pattern}"
)
_GIVING, _PARTIAL = words_for("giving_back"), words_for("partial")
_ASKED_BEFORE = re.compile(
    rf"\b(?:{either('asks_for_sum')})(?:[,:]? (?:{either('sum_filler')}))*[,:]? \(?$"
)
_ASKED_AFTER = re.compile(rf" (?:{either('after_sum_asked')})\b")
_PAID_BEFORE = re.compile(
    rf"\b(?:{either('before_price')})(?: (?:{either('sum_filler')}))*:? $|\($"
)
_PRICED_THING = re.compile(r" (?:order|purchase|item|bestellung|pedido|commande)\b")
_NO_SHARE_AFTER = re.compile(rf"[ -](?:{either('after_other_share')})\b")
_REACH = 80


def amount_and_share(
    sentences: tuple[str, ...], *, asked_how_much: bool = False
) -> tuple[TypedAmount | None, int | None]:
    """Returns the amount, or else the percentage, that the customer asks to have back.

    An amount with no digits means that a part is asked for, and it is not clear how much.
    """
    amounts: set[TypedAmount] = set()
    shares: set[float] = set()
    unclear = False
    texts = [flat(sentence) for sentence in sentences]
    if asked_how_much and (alone := re.fullmatch(r"([0-9]+)(?:,? please)?\W*", "".join(texts))):
        return typed(alone[1]), None
    partial = any(affirmed(_PARTIAL, text) for text in texts)
    for text in texts:
        giving = asked_how_much or _GIVING.search(text) is not None
        for money in _MONEY.finditer(text):
            before, after = text[: money.start()][-_REACH:], text[money.end() :][:_REACH]
            if _PRICED_THING.match(after):
                continue
            if _ASKED_BEFORE.search(before) or _ASKED_AFTER.match(after):
                amounts.add(typed(money[0]))
            elif _PAID_BEFORE.search(before):
                continue
            elif asked_how_much or partial:
                amounts.add(typed(money[0]))
            else:
                unclear |= giving
        for share in _SHARE.finditer(text):
            before, after = text[: share.start()][-_REACH:], text[share.end() :][:_REACH]
            is_asked = _ASKED_BEFORE.search(before) or _ASKED_AFTER.match(after)
            if (
                is_asked or (share[1] and (giving or partial)) or asked_how_much
            ) and not _NO_SHARE_AFTER.match(after):
                shares.add(float(share[1].replace(",", ".")) if share[1] else 50)
    if len(amounts) == 1:
        return amounts.pop(), None
    if not amounts and len(shares) == 1 and (only := max(shares)) in range(1, 101):
        return None, None if only == 100 else int(only)
    return (TypedAmount() if amounts or shares or partial or unclear else None), None


def typed(amount: str) -> TypedAmount:
    """Parses an amount from prose, where its currency may be a word."""
    amount = re.sub(r"(?<=\d)€(\d\d)", r",\1€", flat(amount).replace(",-", ""))
    for word, sign in _CURRENCIES.items():
        amount = re.sub(word, sign, amount)
    return TypedAmount.read(amount)
