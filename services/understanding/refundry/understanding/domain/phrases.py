"""Recognises the plain phrases that are understood in every message, in five languages.

Asking for a person, or taking the request back, counts anywhere in a message. Yes, no and thanks
count only when the message says nothing else: "yes, but" is not a yes.
"""

import re

from refundry.contracts.codes import Phrase
from refundry.understanding.domain.labels import NAMED_BY_A_YES
from refundry.understanding.domain.vocabulary import affirmed, either, flat, words_for

_PERSON, _NEVER_MIND = words_for("person"), words_for("never_mind")
_OBJECTION, _AUTO_REPLY = words_for("objection"), words_for("auto_reply")
_YES, _OK, _NO = either("yes"), either("ok"), either("no")
_THANKS, _PLEASED, _FILLER = either("thanks"), either("pleased"), either("filler")
_AGREEING = "|".join(either(f"agreeing_to_{action}") for action in NAMED_BY_A_YES)
# Each phrase has words of which it needs one, and others that may come with them.
_PLAIN = [
    (phrase, re.compile(f"(?:^| )(?:{needed}) "), re.compile(f"(?:(?:{needed}|{other}) ){{1,8}}"))
    for phrase, needed, other in (
        (Phrase.NO, _NO, f"{_THANKS}|{_FILLER}"),
        (Phrase.YES, _YES, f"{_OK}|{_THANKS}|{_PLEASED}|{_FILLER}|{_AGREEING}"),
        # An "OK, thanks" acknowledges. It does not agree to anything.
        (Phrase.YES, _OK, _FILLER),
        (Phrase.THANKS, f"{_THANKS}|{_PLEASED}", f"{_OK}|{_FILLER}"),
    )
]
# Digits and letters, and any sign that is not punctuation: a thumb can point down.
_WORD = re.compile(r"[\w']+|[^\w\s.,;:!¡\"()*_~👍🙂😊🙏✅\ufe0f–—-]")
_LONGEST_PLAIN_ANSWER = 120


def phrase_in(words: str) -> Phrase | None:
    """Returns the plain phrase that a message amounts to, if any."""
    text = flat(words)
    if affirmed(_NEVER_MIND, text):
        return Phrase.NEVER_MIND
    if affirmed(_PERSON, text.strip(" .!?").replace(",", "")):
        return Phrase.PERSON
    return plain_answer(words)


def plain_answer(words: str) -> Phrase | None:
    """Returns yes, no or thanks, if the words are that and no more."""
    if len(words) > _LONGEST_PLAIN_ANSWER or re.search(r"\.\.\.|…", words):
        return None
    answer = " ".join(_WORD.findall(flat(words))) + " "
    fitting = (
        phrase for phrase, one, all_ in _PLAIN if one.search(answer) and all_.fullmatch(answer)
    )
    return next(fitting, None)


def objects(words: str) -> bool:
    """Returns whether the words deny something, or say to stop."""
    return _OBJECTION.search(flat(words)) is not None


def is_auto_reply(subject: str, words: str) -> bool:
    """Returns whether a mail says that it is an automatic reply.

    A customer who is merely away must still be answered.
    """
    return any(_AUTO_REPLY.search(flat(text[:300])) for text in (subject, words))
