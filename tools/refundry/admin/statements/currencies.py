"""Resolves currency codes and signs to one ISO 4217 code."""

from functools import cache

from babel.numbers import list_currencies

from refundry.admin.statements.cells import InvalidCell, clean_text

_DOLLARS = "USD CAD AUD NZD SGD HKD TWD MXN BRL ARS CLP COP UYU DOP JMD TTD BBD BSD BMD FJD XCD"
_SIGNS = {
    sign: codes.split()
    for signs, codes in {
        "$": _DOLLARS,
        "US$ $US": "USD",
        "C$ CA$ $CA": "CAD",
        "A$ AU$": "AUD",
        "NZ$": "NZD",
        "HK$": "HKD",
        "S$": "SGD",
        "MX$": "MXN",
        "R$": "BRL",
        "€ EURO": "EUR",
        "£": "GBP",
        "¥ \uffe5": "JPY CNY",
        "円 JP¥": "JPY",
        "₹": "INR",
        "₩": "KRW",
        "₪": "ILS",
        "₺": "TRY",
        "฿": "THB",
        "KR": "SEK NOK DKK ISK",
        "FR SFR": "CHF",
        "ZŁ": "PLN",
        "KČ": "CZK",
        "FT": "HUF",
    }.items()
    for sign in signs.split()
}


class UnknownCurrency(InvalidCell):
    """The currency's cell, not the amount's, is the one that cannot be read."""


@cache
def _codes() -> frozenset[str]:
    return frozenset(list_currencies())


def is_code(text: str) -> bool:
    return text in _codes()


def possible_codes(sign: str) -> list[str]:
    """Returns every currency that a code or a sign can stand for."""
    text = sign.upper().removesuffix(".")
    return [text] if is_code(text) else _SIGNS.get(text, [])


def resolve(stated: str, beside_amount: str) -> str:
    """Returns the one currency that fits both the stated one and the sign beside the amount."""
    stated = clean_text(stated)
    possible = possible_codes(stated or beside_amount)
    if stated and not possible:
        raise UnknownCurrency("the currency is not known; write a code like USD")
    if stated and beside_amount:
        possible = [code for code in possible if code in possible_codes(beside_amount)]
        if not possible:
            raise InvalidCell(
                f"the amount is marked {beside_amount}, but its currency is given as"
                f" {stated.upper()}; correct one of them"
            )
    if len(possible) != 1:
        raise InvalidCell(
            "the amount's currency is not certain; give a code like USD in a currency column,"
            " or pass --currency if the file has no such column"
        )
    return possible[0]
