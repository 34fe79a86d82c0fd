"""The plain English that is understood in every message, with no model.

Asking for a person, or taking the request back, counts anywhere in a message. Yes, no and thanks
count only when the message says nothing else: "yes, but" is not a yes.
"""

import re

from refundry.contracts.codes import ClaimReason, Phrase

_SOMEONE = (
    r"(?:an? |the |your |some )?(?:real |actual |live |human )?"
    r"(?:person|human(?: being)?|manager|supervisor|agent|representative|operator|someone|somebody)"
)
_PERSON = re.compile(
    rf"\b(?:speak|talk|chat)(?:ing)? (?:directly )?(?:to|with) {_SOMEONE}\b"
    rf"|\b(?:want|need|demand|prefer|d like|would like|get me|give me|connect me (?:to|with)"
    rf"|put me through to|transfer me to) {_SOMEONE}\b(?!')"
    rf"|^(?:please )?{_SOMEONE}(?: please| now)?$"
)
_NEVER_MIND = re.compile(
    r"\bnever ?mind\b|\bforget (?:about )?(?:it|the refund)\b"
    r"|\b(?:cancel|withdraw|withdrawing|ignore|disregard|drop) (?:my|this|the|that) "
    r"(?:refund(?: request)?|request|claim)\b"
    r"|\b(?:don't|dont|do not|no longer) (?:want|need) (?:a |the |my |any )?(?:refund|money back)\b"
    r"|(?:^|please |, |\. )(?:don't|dont|do not) refund\b"
    r"|\bno refund (?:is )?(?:needed|necessary)\b"
    r"|\b(?:wasn't|was not|isn't) me\b"
    r"|\bi (?:didn't|did not|never) (?:ask(?:ed)? for|request(?:ed)?) (?:a refund|this refund)\b"
)
_NEGATED = re.compile(r"\b(?:don't|dont|do not|no need to|not|never)(?: \w+){0,2} $")

_THANKS = (
    r"(?:many )?thanks?(?: you)?(?: (?:so|very) much| a lot| again)?"
    r"(?: for (?:your|the|all the|all your) (?:quick |fast )?(?:help|refund|reply|response)"
    r"| for (?:sorting|handling) (?:it|this|that)(?: out)?(?: so quickly)?)?"
    r"|thankyou|thx|ty|cheers|much appreciated|(?:i )?appreciate it"
)
_YES = (
    r"yes|yeah|yep|yup|y|ok|okay|sure|correct|confirm|confirmed|i confirm|go ahead|proceed|do it"
    r"|please do|that's (?:right|correct|me)|that is (?:right|correct|me)|it's me|it was me"
)
_NO = r"no|nope|nah|n|i don't|please don't"
_PLEASED = (
    r"(?:that's |that is |that was )?(?:great|perfect|awesome|wonderful|brilliant|excellent|quick)"
    r"|(?:i |i've |i have )?(?:got|received)(?: it| (?:the|my) (?:refund|money))?|all good"
    r"|have a (?:nice|good|great) day"
)
_FILLER = r"please|hi|hello|hey"

_GREETING = re.compile(r"(?:hi|hello|hey|dear)\b[\w ]{0,20}[,!]?")
_SIGN_OFF = re.compile(
    r"(?:(?:best|kind|warm) )?(?:regards|wishes)[,.]?|best,?|sincerely,?|--|sent from my .{1,30}"
)
_NAME = re.compile(r"-? ?[A-Z][^\W\d]*(?: [A-Z][^\W\d]*\.?){0,2}")
_NOT_A_NAME = re.compile(
    r"\b(?:no|not|but|wait|stop|cancel|wrong|help|why|where|refund)\b", re.IGNORECASE
)
_LONGEST_PLAIN_ANSWER = 120

_REFUND = re.compile(r"\brefund|\bmoney back\b|\breimburs|\b(?:charged|billed)(?: me)? twice\b")
_REASONS = {
    ClaimReason.SERVICE_FAILED: re.compile(
        r"\b(?:service|job|work|repair|fix|cleaning) (?:has )?failed\b"
        r"|\b(?:not|wasn't|isn't|never) (?:done|fixed|finished|completed|repaired)\b"
        r"|\b(?:didn't|did not|doesn't|does not) (?:work|fix|finish|show up|turn up)\b"
        r"|\bstill (?:broken|leak|not working|dirty)|\b(?:bad|poor|terrible) (?:job|work|service)\b"
    ),
    ClaimReason.DAMAGED: re.compile(r"\b(?:arrived|came|is|was) (?:damaged|broken|cracked)\b"),
    ClaimReason.CHANGED_MIND: re.compile(r"\bchanged my mind\b"),
    ClaimReason.OTHER: re.compile(r"^(?:something else|other|another reason)\W*$"),
}


def phrase_in(words: str) -> Phrase | None:
    text = _flat(words)
    if _affirmed(_NEVER_MIND, text):
        return Phrase.NEVER_MIND
    if _affirmed(_PERSON, text.strip(" .!?").replace(",", "")):
        return Phrase.PERSON
    return plain_answer(words)


def plain_answer(words: str) -> Phrase | None:
    """Yes, no or thanks, if the message is that and no more."""
    answer = _flat(_without_courtesies(words))
    if len(answer) > _LONGEST_PLAIN_ANSWER or "?" in answer:
        return None
    answer = " ".join(re.findall(r"[\w']+", answer)) + " "
    for phrase, key_words, company in (
        (Phrase.NO, _NO, f"{_THANKS}|{_FILLER}"),
        (Phrase.YES, _YES, f"{_THANKS}|{_PLEASED}|{_FILLER}"),
        (Phrase.THANKS, f"{_THANKS}|{_PLEASED}", _FILLER),
    ):
        says_it = re.search(rf"(?:^| )(?:{key_words}) ", answer)
        if says_it and re.fullmatch(rf"(?:(?:{key_words}|{company}) ){{1,8}}", answer):
            return Phrase.THANKS if _is_mere_thanks(phrase, answer) else phrase
    return None


def asks_for_refund(words: str) -> bool:
    return _REFUND.search(_flat(words)) is not None


def reason_in(words: str) -> ClaimReason | None:
    text = _flat(words)
    return next((reason for reason, pattern in _REASONS.items() if pattern.search(text)), None)


def _is_mere_thanks(phrase: Phrase, answer: str) -> bool:
    """An "OK, thanks" acknowledges. It does not agree to anything."""
    rest = re.sub(r"\bok(?:ay)? ", "", answer)
    return phrase is Phrase.YES and not re.search(rf"\b(?:{_YES}) ", rest) and "thank" in rest


def _affirmed(pattern: re.Pattern[str], text: str) -> bool:
    """Found, and not as in "I don't need a manager" or "do not ignore my request"."""
    return any(
        not _NEGATED.search(text[max(0, match.start() - 40) : match.start()])
        for match in pattern.finditer(text)
    )


def _without_courtesies(words: str) -> str:
    """Drops a greeting line above, and a sign-off and a name below."""
    lines = [line for line in words.split("\n") if line]
    if len(lines) > 1 and _GREETING.fullmatch(lines[0].lower()):
        lines = lines[1:]
    for index, line in enumerate(lines[1:], start=1):
        if _SIGN_OFF.fullmatch(line.lower()) and all(map(_is_name, lines[index + 1 : index + 2])):
            return "\n".join(lines[:index])
    if len(lines) > 1 and _is_name(lines[-1]):
        lines = lines[:-1]
    return "\n".join(lines)


def _is_name(line: str) -> bool:
    return len(line) < 40 and bool(_NAME.fullmatch(line)) and not _NOT_A_NAME.search(line)


def _flat(words: str) -> str:
    return " ".join(words.lower().split())
