"""Says whether a reply agrees to what we proposed. A false yes is the worst error there is.

A reader must be sure of the yes, and then any one of these plain signs still overrules it.
"""

import re

from refundry.contracts.codes import Action
from refundry.contracts.tickets import AskedQuestion
from refundry.understanding.domain.labels import Label
from refundry.understanding.domain.vocabulary import affirmed, flat, words_for

_RESERVATION = words_for("reservation")
_CONTRAST, _PREFERENCE = words_for("contrast"), words_for("preference")
_HARMLESS = words_for("harmless")
# An amount or a count may differ from ours, which the question's codes do not give.
_FIGURE = re.compile(r"[?¿%$€£¥]|(?<![\w#-])\d{1,3}(?!\w)|\d[.,]\d")
# Unlike "sí", this "si" is an "if". At the start of a sentence it is a yes with no accent.
_SPANISH_IF = re.compile(
    r"(?<!que )(?<!pues )(?<=[\w,] )si (?!por favor|gracias|claro)\w", re.IGNORECASE
)
_FITTING = {
    Action.REFUND: {Label.REFUND},
    Action.WAIVE_FEE: {Label.REFUND},
    Action.CANCEL_ORDER: {Label.CANCEL_ORDER, Label.REFUND},
    Action.OPEN_RETURN: {Label.RETURN, Label.REFUND},
    Action.RESHIP: {Label.RESHIP},
    Action.CHANGE_ADDRESS: {Label.CHANGE_ADDRESS},
    Action.CREDIT: {Label.CREDIT},
    Action.EXCHANGE: {Label.EXCHANGE, Label.RETURN, Label.RESHIP},
    Action.CANCEL_ITEMS: {Label.CANCEL_ITEMS, Label.CANCEL_ORDER, Label.REFUND},
}
_AGAINST = {
    action: words_for(f"against_{action}")
    for action in (
        Action.CANCEL_ORDER,
        Action.CHANGE_ADDRESS,
        Action.OPEN_RETURN,
        Action.RESHIP,
        Action.REFUND,
        Action.EXCHANGE,
        Action.CANCEL_ITEMS,
    )
}


def has_contrast(words: str) -> bool:
    return _CONTRAST.search(flat(words)) is not None


def has_reservation(words: str, *, choosing: bool = False) -> bool:
    """Returns whether the words hold a condition, a contrast, a question or a figure."""
    text = _HARMLESS.sub(" ", flat(words))
    # "I'd rather have a refund" corrects a proposal, but is how one picks from a list.
    if _PREFERENCE.search(text) and not choosing:
        return True
    return bool(_RESERVATION.search(text) or _FIGURE.search(text) or _SPANISH_IF.search(words))


def names_only_what_was_asked(named: frozenset[Label], asked: AskedQuestion | None) -> bool:
    """Returns whether every action that a yes names is part of what we proposed.

    If we do not know what was asked, a yes that names an action cannot be checked.
    """
    if asked is None:
        return not named
    return asked.action is None or named <= _FITTING.get(asked.action, set())


def asks_the_opposite(words: str, asked: AskedQuestion | None) -> bool:
    """Returns whether the words go against the proposal, as "deliver it" does for cancelling."""
    against = _AGAINST.get(asked.action) if asked and asked.action else None
    return against is not None and affirmed(against, flat(words))
