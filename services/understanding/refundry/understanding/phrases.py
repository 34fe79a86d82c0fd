"""The plain things that are understood in every message, with no model, in five languages.

Asking for a person, or taking the request back, counts anywhere in a message. Yes, no and thanks
count only when the message says nothing else: "yes, but" is not a yes.
"""

import re

from refundry.contracts.codes import Phrase
from refundry.understanding.vocabulary import affirmed, either, flat, words_for

_PERSON, _NEVER_MIND = words_for("person"), words_for("never_mind")
_OBJECTION, _AUTO_REPLY = words_for("objection"), words_for("auto_reply")
_YES, _OK, _NO = either("yes"), either("ok"), either("no")
_THANKS, _PLEASED, _FILLER = either("thanks"), either("pleased"), either("filler")
_GREETING, _SIGN_OFF = words_for("greeting"), words_for("sign_off")
# Words that give away a line as a message, however much it is set out like a name.
_SAYS_SOMETHING = words_for("not_a_name")
_NAME = re.compile(r"-? ?[^\W\d_]+(?:[ '-][^\W\d_]+\.?){0,2}")
_LONGEST_PLAIN_ANSWER = 120
_LONGEST_SIGNATURE_LINE = 60


def phrase_in(words: str) -> Phrase | None:
    text = flat(words)
    if affirmed(_NEVER_MIND, text):
        return Phrase.NEVER_MIND
    if affirmed(_PERSON, text.strip(" .!?").replace(",", "")):
        return Phrase.PERSON
    return plain_answer(words)


def plain_answer(words: str) -> Phrase | None:
    """Yes, no or thanks, if the message is that and no more."""
    answer = flat(without_courtesies(words))
    if len(answer) > _LONGEST_PLAIN_ANSWER or "?" in answer:
        return None
    answer = " ".join(re.findall(r"[\w']+", answer)) + " "
    for phrase, key_words, company in (
        (Phrase.NO, _NO, f"{_THANKS}|{_FILLER}"),
        (Phrase.YES, _YES, f"{_OK}|{_THANKS}|{_PLEASED}|{_FILLER}"),
        # An "OK, thanks" acknowledges. It does not agree to anything.
        (Phrase.YES, _OK, _FILLER),
        (Phrase.THANKS, f"{_THANKS}|{_PLEASED}", f"{_OK}|{_FILLER}"),
    ):
        says_it = re.search(rf"(?:^| )(?:{key_words}) ", answer)
        if says_it and re.fullmatch(rf"(?:(?:{key_words}|{company}) ){{1,8}}", answer):
            return phrase
    return None


def objects(words: str) -> bool:
    return _OBJECTION.search(flat(without_courtesies(words))) is not None


def is_auto_reply(subject: str, words: str) -> bool:
    """Only what says so itself: a customer who is merely away must still be heard."""
    return any(_AUTO_REPLY.search(flat(text[:300])) for text in (subject, words))


def without_courtesies(words: str) -> str:
    """Drops a greeting line above, and a sign-off and signature below, if that is all they are."""
    lines = [line for line in words.split("\n") if line]
    if len(lines) > 1 and _GREETING.fullmatch(flat(lines[0])) and not _says_something(lines[0]):
        lines = lines[1:]
    for index, line in enumerate(lines[1:], start=1):
        if _SIGN_OFF.fullmatch(flat(line)):
            signed_only = not any(map(_says_something, lines[index + 1 :]))
            return "\n".join(lines[:index] if signed_only else lines)
    last = lines[-1] if len(lines) > 1 else ""
    is_name = _NAME.fullmatch(last) and last.lstrip("- ").istitle() and not _says_something(last)
    return "\n".join(lines[:-1] if is_name else lines)


def _says_something(line: str) -> bool:
    return len(line) > _LONGEST_SIGNATURE_LINE or _SAYS_SOMETHING.search(flat(line)) is not None
