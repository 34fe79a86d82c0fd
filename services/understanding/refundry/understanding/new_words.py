"""Separates what the customer has just written from the history that their mail program quoted."""

import re

_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"))
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_LOOK_ALIKES = {0x00A0: " ", 0x3000: " ", 0x2018: "'", 0x2019: "'", 0x2010: "-", 0x2011: "-"}
_SPELLING = str.maketrans({**_INVISIBLE, **_FULL_WIDTH, **_LOOK_ALIKES})

# No header that a mail program writes is longer. This also bounds the patterns' work.
_LONGEST_HEADER = 400

_DIVIDER = re.compile(
    r"##-.*-##|_{20,}|-{2,} ?(original|forwarded|reply|ursprüngliche|mensaje|message d|messaggio"
    r"|mensagem|oorspronkelijk|weitergeleitete).*-{2,}|begin forwarded message:",
    re.IGNORECASE,
)
_WROTE = re.compile(
    r"(?<!\bi )\b(wrote|writes|schrieb|escribió|escreveu|a écrit|ha scritto|schreef|skrev"
    r"|napisał|kirjoitti|написал|пишет)\b.*:$|写道:$|<\S+@\S+> ?:$",
    re.IGNORECASE,
)
_OPENS_ATTRIBUTION = re.compile(r"(on|am|el|em|le|il|op|den) .*[0-9]", re.IGNORECASE)
_SENDER_FIELD = re.compile(r"\*{0,2}(from|von|de|da|van|från|fra|od|от) ?:", re.IGNORECASE)
_OTHER_FIELD = re.compile(
    r"\*{0,2}(sent|date|to|subject|gesendet|datum|an|enviad[oa]( el| em)?|fecha|para|envoyé|à"
    r"|inviato|verzonden|aan|skickat|sendt|wysłano|отправлено|кому|reply-to) ?:",
    re.IGNORECASE,
)


def respell(text: str) -> str:
    """Undoes what keyboards and editors do to text without changing what it says."""
    return text.translate(_SPELLING)


def new_words(text: str) -> str:
    lines = [line.strip() for line in respell(text).split("\n")]
    kept = []
    index = 0
    while index < len(lines):
        ahead = [line[:_LONGEST_HEADER] for line in lines[index : index + 3]]
        if _DIVIDER.fullmatch(ahead[0]) or _is_header_block(ahead):
            break
        if length := _attribution_length(ahead):
            index += length
            # Where the quotation is marked line by line, new words may follow it.
            if not next(filter(None, lines[index : index + 5]), "").startswith(">"):
                break
            continue
        if not lines[index].startswith(">"):
            kept.append(lines[index])
        index += 1
    return "\n".join(kept).strip()


def _is_header_block(ahead: list[str]) -> bool:
    return bool(_SENDER_FIELD.match(ahead[0])) and any(map(_OTHER_FIELD.match, ahead[1:]))


def _attribution_length(ahead: list[str]) -> int:
    """How many lines "On Monday, Ana wrote:" takes up here. Mail programs wrap it."""
    if _WROTE.search(ahead[0]) and not ahead[0].startswith(">"):
        return 1
    if _OPENS_ATTRIBUTION.match(ahead[0]):
        for length, line in enumerate(ahead[1:], start=2):
            if not line or line.startswith(">") or _OPENS_ATTRIBUTION.match(line):
                break
            if _WROTE.search(line):
                return length
    return 0
