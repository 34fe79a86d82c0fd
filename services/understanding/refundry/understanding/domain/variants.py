"""Finds which size or colour a customer would like, as against the one that they have.

It does not know the shop's variants. It passes on the words that stand where a wish would, and
decision looks for a variant among them.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from refundry.contracts.personal_data import VariantWords
from refundry.contracts.variant_terms import (
    COLOURS,
    LETTER_SIZES,
    MEASURES,
    NUMBER,
    SHADES,
    SIZE_SYSTEMS,
    term_digests,
    variant_terms,
)
from refundry.understanding.domain import consent
from refundry.understanding.domain.counts import NUMBER_WORDS
from refundry.understanding.domain.vocabulary import affirmed, either, flat, words_for

_MOST_WORDS, _LONGEST_FIELD = 200, 200
_ARTICLES = frozenset({"a", "der", "die", "das", "den", "eine", "einen"})
_MISFIT, _ANOTHER = words_for("misfit"), words_for("another_variant")
_SIZE = either("size_noun")
_SPELLED_SIZE = re.compile(
    rf"\b({_SIZE}|an?|la|el) ({'|'.join(w for w, n in NUMBER_WORDS.items() if n > 1)})\b"
)
_NOT_WORDS = re.compile(
    r"[#$€£] ?\d+(?:[.,]\d+)?|\d[\d.,]{0,8} ?[$€£%]|\b\d+[./-]\d+[./-]\d+|\d+:\d+"
    rf"|\bp\.? ?s\b|\bs'il\b|\b(?:{either('order')}|ref) \d+"
)
_ANYTHING_BUT = re.compile(r"\b(any\w*(?: \w+)?) but\b")
_BREAK = re.compile(
    r"(?<!\bgr)(?<!\bnr)[.,](?!\d)|(?<!\d)[.,](?=\d)|[;!?()¿]|\s[-–—]\s"
    r"|\b(?:but|so|because|and(?! a half)|pero|porque|weil|sondern|mais|car|mas|pois|sino)\b"
)
_CUE = re.compile(
    "|".join(
        rf"(?<!\S)(?P<{name}>{either(name)})(?!\S)"
        for name in (
            "wanted_before",
            "in_place_of",
            "refusing",
            "wanting",
            "in_exchange_for",
            "giving_up",
            "owning",
            "having",
        )
    )
)
_BEFORE_A_SIZE = re.compile(either("before_a_size"))
_AFTER_A_SIZE = re.compile(rf"$|(?:{either('after_a_size')}|{'|'.join(MEASURES)})(?!\S)")
_NEVER_AFTER_A_SIZE = re.compile(rf"(?:{either('never_after_a_size')})(?!\w)")
_CODED_SIZE = re.compile(r"[0-9]{2}[a-h]{1,2}|[wl][0-9]{2}")
_IN_A_CHOICE, _YES = words_for("in_a_choice"), words_for("yes")
_PLACE = re.compile(r"\b(?:opt|opc|choi|first|second|third|fourth|fifth|list|punkt|position)")
_DIRECTION = rf"(?:(?P<up>{either('size_up')})|(?P<down>{either('size_down')}))"
_STEP = re.compile(
    rf"\b(?:(?P<half>half(?: a)?|halbe|medi[oa]|mei[oa]|demi)[ -]|(?P<count>\w+) )?"
    rf"(?:{_SIZE}|nummern|grossen|tailles|pointures|tamanhos|next one) {_DIRECTION}\b"
)
_STEP_FIRST = re.compile(
    rf"\b(?:(?:go|going|move|come) (?=\w+ (?:a|one) size)|next |nachst ?){_DIRECTION}\b"
)
_ANY_STEP = re.compile(rf"\b(?:(?P<up>{either('bigger')})|(?P<down>{either('smaller')}))\b")
# "It is smaller than I thought" asks for no smaller one.
_DESCRIBES = re.compile(
    r"\b(?:is|are|was|were|it's|they're|runs?|looks?|feels?|comes?|came|fits?|es|son|quedan?|ist|sind"
    r"|fallt|fallen|est|sont|taillent|ficou|e|sao)(?: \w+){0,2} $(?<! a )(?<! the )(?<! any )"
)
_COMPARES = re.compile(r" (?:than|als|aus|que|de lo|do que)\b")


class _Place(Enum):
    """What the words are, at some place in a clause."""

    UNKNOWN = auto()
    WANTED = auto()
    GIVEN_UP = auto()
    HELD = auto()
    REFUSED = auto()


class _Term(NamedTuple):
    """A word in the spelling of `variant_terms`, and whether it is plainly a size or a colour."""

    text: str
    is_plain: bool
    place: _Place


def wanted_in(words: str, *, answering: bool) -> VariantWords:
    """Returns what a message says of the variant that is wanted.

    When `answering` our question about the variant, a word needs no "I would like" before it.
    """
    text = _NOT_WORDS.sub(" ", flat(words))
    steps, or_more = _steps(text)
    terms = _terms_of(text, _Place.WANTED if answering else _Place.UNKNOWN)
    wanted = [term for term in terms if term.place is _Place.WANTED]
    is_all = answering and wanted == terms and _says_no_more(words, text) and not steps
    return VariantWords(
        wanted=term_digests(term.text for term in wanted)[:_MOST_WORDS],
        plain=term_digests(term.text for term in wanted if term.is_plain)[:_MOST_WORDS],
        refused=term_digests(t.text for t in terms if t.place is _Place.REFUSED)[:_MOST_WORDS],
        steps=steps,
        or_more=or_more,
        another=bool(steps) or affirmed(_ANOTHER, text),
        nothing_else=is_all and bool(wanted),
        agrees=is_all and bool(wanted) and _YES.search(text) is not None,
    )


def names_another(words: str) -> tuple[bool, bool]:
    """Returns whether some size or colour is plainly wanted, and whether one is given up for it."""
    text = _NOT_WORDS.sub(" ", flat(words))
    plain = [term for term in _terms_of(text, _Place.UNKNOWN) if term.is_plain]
    wanted = {term.text for term in plain if term.place is _Place.WANTED}
    others = {term.text for term in plain if term.place is not _Place.WANTED}
    steps, or_more = _steps(text)
    return bool(wanted - others or (steps and not or_more)), bool(others - wanted)


def wanted_on_form(field: str) -> VariantWords | None:
    """Returns what the form's field says, in which every word is about the wish."""
    said = wanted_in(field[:_LONGEST_FIELD], answering=True) if field else None
    return said and said.replace(nothing_else=False, agrees=False)


def names_a_place(words: str) -> bool:
    """Returns whether a pick is plainly a place in our list, as "2" alone may be a size."""
    return not re.search(r"\d(?!st|nd|rd|th)", words) or _PLACE.search(flat(words)) is not None


def sizes_and_colours_in(clause: str) -> list[str]:
    """Returns the terms in a flat clause that are plainly sizes or colours."""
    terms = _terms(without_misfit(_NOT_WORDS.sub(" ", clause)), _Place.UNKNOWN)
    return [term.text for term in terms if term.is_plain]


def without_misfit(text: str) -> str:
    """Removes from a flat text the likes of "too small", which name no size."""
    return _MISFIT.sub("misfit", text)


def _says_no_more(words: str, text: str) -> bool:
    """Whether nothing but the choice could matter: no question, condition, sum or other request."""
    if text != flat(words).replace("s'il", " ") or _MISFIT.search(text):
        return False
    return not consent.has_reservation(re.sub(r"\d[\d.,]*", "", words), choosing=True)


def _terms_of(text: str, start: _Place) -> list[_Term]:
    rest = without_misfit(_STEP.sub(" ", _ANYTHING_BUT.sub(r"\1 except", text)))
    return [term for clause in _BREAK.split(rest) for term in _terms(clause, start)]


def _terms(clause: str, start: _Place) -> list[_Term]:
    """Returns a clause's terms, without the words that only say what the others are."""
    spelled = _SPELLED_SIZE.sub(lambda found: f"{found[1]} {NUMBER_WORDS[found[2]]}", clause)
    words = variant_terms(spelled)
    text = " ".join(words)
    cues = {text.count(" ", 0, cue.start()): cue for cue in _CUE.finditer(text)}
    filler = {
        text.count(" ", 0, found.start()) + offset
        for found in (*_IN_A_CHOICE.finditer(text), *cues.values())
        for offset in range(found[0].count(" ") + 1)
    }
    terms: list[_Term] = []
    place, refused_at = start, -len(words) - 3
    for index, word in enumerate(words):
        kind = cues[index].lastgroup if index in cues else None
        follows_one = index > 0 and any(t.is_plain for t in _term(words, index - 1, place))
        if kind in ("wanted_before", "in_place_of") and place is _Place.UNKNOWN:
            terms = [term._replace(place=_Place.WANTED) for term in terms]
        if kind in ("in_place_of", "refusing"):
            place, refused_at = _Place.REFUSED, index + cues[index][0].count(" ")
        elif kind and (index > refused_at + 2 or follows_one):
            place = _after(kind, place)
        elif follows_one and word in _ARTICLES and place in (_Place.GIVEN_UP, _Place.REFUSED):
            # "De M a L", and "statt der roten die schwarze".
            place = _Place.WANTED
        if kind in ("in_place_of", "refusing", "having", "giving_up", "owning"):
            # It is left in, so that a reply with it is never taken for nothing but a choice.
            terms.append(_Term("", is_plain=False, place=_Place.HELD))
        if index not in filler or word in SIZE_SYSTEMS:
            terms += _term(words, index, place)
    return terms


def _after(cue: str, place: _Place) -> _Place:
    if cue == "wanting":
        return _Place.WANTED
    if cue == "having":
        return _Place.HELD
    if cue == "giving_up":
        return _Place.GIVEN_UP
    if place in (_Place.HELD, _Place.REFUSED) or cue == "wanted_before":
        # The "in" of "I ordered it in blue" brings no wish.
        return place
    return _Place.GIVEN_UP if cue == "owning" else _Place.WANTED


def _term(words: list[str], index: int, place: _Place) -> Iterator[_Term]:
    word, before, after = (
        words[index],
        words[max(0, index - 1) : index],
        words[index + 1 : index + 4],
    )
    beside = (*before, *after[:1])
    if NUMBER.fullmatch(word):
        is_size = _is_size(word, "".join(before), " ".join(after))
        yield _Term(word, is_size, place if is_size else _Place.UNKNOWN)
    elif word in SIZE_SYSTEMS:
        if any(map(NUMBER.fullmatch, beside)):
            yield _Term(word, is_plain=False, place=place)
    elif word in SHADES:
        yield _Term(word, not COLOURS.isdisjoint(beside), place)
    else:
        yield _Term(word, word in COLOURS or word in LETTER_SIZES or _is_coded(word), place)


def _is_coded(word: str) -> bool:
    return _CODED_SIZE.fullmatch(word) is not None


def _is_size(number: str, before: str, after: str) -> bool:
    """Whether a number is a size, and not a count, a span of time or an order's."""
    if after.partition(" ")[0] in MEASURES:
        return True
    if len(number.partition(".")[0]) > 3 or _NEVER_AFTER_A_SIZE.match(after):
        return False
    in_a_range = NUMBER.match(after) or NUMBER.fullmatch(before)
    return bool(in_a_range or _BEFORE_A_SIZE.fullmatch(before) or _AFTER_A_SIZE.match(after))


def _steps(text: str) -> tuple[int, bool]:
    """Returns how many sizes up they would go, and whether they gave only the direction."""
    exact = [*_STEP.finditer(text), *_STEP_FIRST.finditer(text)]
    for matches, or_more in ((exact, False), (list(_ANY_STEP.finditer(text)), True)):
        asked = [match for match in matches if _is_asked(match, text)]
        counts = {_count_of(match) * (1 if match["up"] else -1) for match in asked}
        if counts:
            is_half = any(match.groupdict().get("half") for match in asked)
            return (counts.pop(), or_more or is_half) if len(counts) == 1 else (0, False)
    return 0, False


def _is_asked(step: re.Match[str], text: str) -> bool:
    clause = _BREAK.split(text[max(0, step.start() - 80) : step.start()])[-1]
    if _DESCRIBES.search(clause) or _COMPARES.match(text, step.end()):
        return False
    (*_, last) = _terms(f"{clause} step", _Place.UNKNOWN)
    return last.place not in (_Place.HELD, _Place.REFUSED)


def _count_of(step: re.Match[str]) -> int:
    count = step.groupdict().get("count") or ""
    return NUMBER_WORDS.get(count) or (int(count) if re.fullmatch("[1-3]", count) else 1)
