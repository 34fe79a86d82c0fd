"""What a message asks for, going by its plain words alone."""

import re

from refundry.contracts.codes import ClaimReason, Intent, Remedy
from refundry.contracts.typed_amount import TypedAmount
from refundry.understanding.vocabulary import affirmed, either, flat, words_for

# The first that is found counts: "cancel my order and refund me" is a cancellation.
_INTENTS = {
    intent: words_for(intent)
    for intent in (
        Intent.REFUND_STATUS,
        Intent.CHANGE_ADDRESS,
        Intent.CANCEL_ORDER,
        Intent.RESHIP,
        Intent.REFUND,
        Intent.TRACK_ORDER,
    )
}
_NOT_ENGLISH = re.compile(rf"\b(?:{'|'.join(either(intent, but='en') for intent in _INTENTS)})\b")
_REASONS = {
    ClaimReason.OTHER: words_for("other_reason"),
    ClaimReason.SERVICE_FAILED: words_for("service_failed"),
    ClaimReason.DAMAGED: words_for("damaged"),
    ClaimReason.CHANGED_MIND: words_for("changed_mind"),
}
_REMEDIES = {
    Remedy.REFUND: words_for("cash"),
    Remedy.CREDIT: words_for("credit"),
    Remedy.REDO: words_for("redo"),
    Remedy.WAIVE_FEE: words_for("waive_fee"),
}
_DIGITS = r"[0-9](?:[0-9.,]{0,12}[0-9])?"
_AMOUNT = rf"[$€£¥] ?{_DIGITS}|{_DIGITS} ?(?:[$€£¥]|usd|eur|gbp|dollars?|euros?|pounds?)"
_AMOUNT_ASKED = re.compile(
    rf"\b(?:refund|reimburse)(?: me| of| only| just)* ({_AMOUNT})(?![\w])"
    rf"|(?<![\w.,])({_AMOUNT}) (?:back|refund)"
)
_CURRENCY_WORDS = {"dollars?": "$", "euros?": "€", "pounds?": "£"}


def intent_in(words: str) -> Intent | None:
    text = flat(words)
    found = (intent for intent, pattern in _INTENTS.items() if affirmed(pattern, text))
    intent = next(found, None)
    # "I have not had a refund" is still about one.
    return intent or (Intent.REFUND if _INTENTS[Intent.REFUND].search(text) else None)


def asks_in_another_language(words: str) -> bool:
    return _NOT_ENGLISH.search(flat(words)) is not None


def reason_in(words: str) -> ClaimReason | None:
    text = flat(words)
    return next((reason for reason, pattern in _REASONS.items() if affirmed(pattern, text)), None)


def remedy_in(words: str) -> Remedy | None:
    """Naming two is naming none."""
    named = _remedies(flat(words))
    return named[0] if len(named) == 1 else None


def wants_cash(words: str) -> bool:
    text = flat(words)
    return affirmed(_INTENTS[Intent.REFUND], text) and set(_remedies(text)) <= {Remedy.REFUND}


def amount_in(words: str) -> TypedAmount | None:
    """Only an amount that is asked for, as opposed to one that was paid."""
    asked = {match[1] or match[2] for match in _AMOUNT_ASKED.finditer(flat(words))}
    return typed(asked.pop()) if len(asked) == 1 else None


def typed(amount: str) -> TypedAmount:
    for word, sign in _CURRENCY_WORDS.items():
        amount = re.sub(word, sign, amount, flags=re.IGNORECASE)
    return TypedAmount.read(amount)


def _remedies(text: str) -> list[Remedy]:
    return [remedy for remedy, pattern in _REMEDIES.items() if affirmed(pattern, text)]
