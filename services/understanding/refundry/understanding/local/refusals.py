"""Hears the "not" that the model misses: to it, "don't cancel" is nearly the same as "cancel"."""

import re
from collections.abc import Mapping

from refundry.contracts.codes import Intent

# "If you don't refund me" and "I could not cancel" refuse nothing, so those forms are left out.
_NOT = (
    r"(?:(?<!you )(?<!they )\b(?:don'?t|do not)|\bno need|\bno longer|\brather not"
    r"|(?:'m|\bam|\bim) not|\bdid(?:n'?t| not)(?= ask| want| request))"
    r"(?: (?:want(?: you)?|need(?: you)?|wish|ask|asking|request|looking|after|really|to|for|a|an"
    r"|any|the|my|it|be|issue|send|me)){0,6} "
)
_REFUSED = {
    intent: re.compile(rf"{_NOT}(?:{deed})", re.IGNORECASE)
    for intent, deed in {
        Intent.REFUND: "refund|reimburs|money back|return",
        Intent.CANCEL_ORDER: "cancel",
        Intent.CHANGE_ADDRESS: r"(?:change|update)(?: \w+){0,2} address",
        Intent.RESHIP: "replac|re-?send|re-?ship|another|new one",
        Intent.HUMAN: r"(?:(?:speak|talk) (?:to|with) (?:an? )?)?(?:human|agent|manager|person)",
    }.items()
}


def refused_in(words: str) -> set[Intent]:
    spaced = " ".join(words.replace("\u2019", "'").split())
    return {intent for intent, refusal in _REFUSED.items() if refusal.search(spaced)}


def without(refused: set[Intent], chances: Mapping[Intent, float]) -> dict[Intent, float]:
    """What was refused goes to `other`, so that a refusal makes no other request more likely."""
    left = {intent: 0.0 if intent in refused else chance for intent, chance in chances.items()}
    left[Intent.OTHER] = min(1.0, left[Intent.OTHER] + sum(chances[i] for i in sorted(refused)))
    return left
