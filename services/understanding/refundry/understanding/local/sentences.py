"""Finds the request in a message that also holds a greeting, a story and a signature."""

import re
from collections.abc import Mapping, Sequence

from refundry.contracts.codes import Intent
from refundry.understanding.guess import Guess

Chances = Mapping[Intent, float]

# People say what they want at the start or at the end, so a long message loses its middle.
_EACH_END = 1500
_SENTENCES_EACH_END = 6
_LONGEST_SENTENCE = 300

# A line break ends a sentence unless it looks like a mail program's wrapping.
_BREAK = re.compile(r"(?<=[.!?])\s+|\n(?![a-z])")
# "It never came" and "it came broken" are the story behind these requests, not rivals to them.
_OUTRANKS = {
    Intent.REFUND: {Intent.TRACK_ORDER},
    Intent.CANCEL_ORDER: {Intent.TRACK_ORDER, Intent.REFUND},
    Intent.CHANGE_ADDRESS: {Intent.TRACK_ORDER},
    Intent.RESHIP: {Intent.TRACK_ORDER},
    # Someone who is chasing a refund also says that they want it. That is not a second request.
    Intent.REFUND_STATUS: {Intent.TRACK_ORDER, Intent.REFUND, Intent.CANCEL_ORDER},
    Intent.HUMAN: set(Intent) - {Intent.HUMAN},
}
# A sentence cannot speak for a message that, read whole, all but rules its intent out.
# That holds only of a message short enough to be read whole: a long story drowns any request.
_LONGEST_READ_WHOLE = 400
_LEAST_SUPPORT = 0.05
_LEANING = 0.5


def both_ends(words: str) -> str:
    if len(words) <= 2 * _EACH_END:
        return words
    return f"{words[:_EACH_END]}\n\n{words[-_EACH_END:]}"


def sentences_in(words: str) -> list[str]:
    """Those worth reading by themselves. One or two words alone are a greeting or a name."""
    parts = [part.split() for part in _BREAK.split(words.strip())]
    if len(parts) < 2:
        return []
    found = list(dict.fromkeys(" ".join(p)[:_LONGEST_SENTENCE] for p in parts if len(p) > 2))
    del found[_SENTENCES_EACH_END:-_SENTENCES_EACH_END]
    return found


def weigh(whole: Chances, sentences: Sequence[Chances], *, length: int) -> Guess:
    """One request is an answer. Two that compete are a doubt, however clear each may be."""
    asked: dict[Intent, Guess] = {}
    for guess in sorted(map(_likeliest, (whole, *sentences)), key=lambda g: g.confidence):
        # A plea for a person is heard wherever it stands: no harm comes of granting it.
        pleads = guess.intent is Intent.HUMAN and guess.is_sure
        supported = pleads or length > _LONGEST_READ_WHOLE or whole[guess.intent] >= _LEAST_SUPPORT
        if guess.intent is not Intent.OTHER and guess.confidence >= _LEANING and supported:
            asked[guess.intent] = guess
    # Even a request that is only likely outranks its story, and the message is then in doubt.
    outranked = {lesser for intent in asked for lesser in _OUTRANKS.get(intent, ())}
    requests = [guess for intent, guess in asked.items() if intent not in outranked]
    if not requests:
        return _likeliest(whole)
    first = max(requests, key=lambda guess: guess.confidence)
    return Guess(first.intent, first.confidence / len(requests))


def _likeliest(chances: Chances) -> Guess:
    intent = max(chances, key=chances.__getitem__)
    return Guess(intent, chances[intent])
