"""Currency codes and signs, as far as they tell which currency is meant."""

from functools import cache

from babel.numbers import list_currencies

from refundry.admin.statements.cells import Unreadable, bare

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


class UnknownCurrency(Unreadable):
    """The fault is in the currency's cell, not in the amount's."""


@cache
def _codes() -> frozenset[str]:
    return frozenset(list_currencies())


def is_code(text: str) -> bool:
    return text in _codes()


def meant_by(sign: str) -> list[str]:
    """Every currency that a code or a sign can stand for."""
    text = sign.upper().removesuffix(".")
    return [text] if is_code(text) else _SIGNS.get(text, [])


def settle(stated: str, beside_amount: str) -> str:
    """The one currency that fits both what the file states and the sign in the amount's cell."""
    stated = bare(stated)
    possible = meant_by(stated or beside_amount)
    if stated and not possible:
        raise UnknownCurrency("the currency is not known; write a code like USD")
    if stated and beside_amount:
        possible = [code for code in possible if code in meant_by(beside_amount)]
        if not possible:
            raise Unreadable(
                f"the amount is marked {beside_amount}, but its currency is given as"
                f" {stated.upper()}; correct one of them"
            )
    if len(possible) != 1:
        raise Unreadable(
            "the amount's currency is not certain; give a code like USD in a currency column,"
            " or pass --currency if the file has no such column"
        )
    return possible[0]
