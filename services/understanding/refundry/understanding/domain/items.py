"""Finds which items a customer means, and how many of them."""

import re
from collections.abc import Iterator, Sequence

from refundry.contracts.personal_data import Mention, word_digests
from refundry.understanding.domain.labels import Role
from refundry.understanding.domain.vocabulary import affirmed, either, flat, words_for

_COUNTED = re.compile(r"([1-9][0-9]{0,3}) ?[x×] (.+)|(.+) [x×] ?([1-9][0-9]{0,3})")
_MOST_ITEMS = 100
_NUMBERS = {
    word: number
    for number, words in enumerate(
        (
            "one uno una un une ein eine einer eins eines einen um uma",
            "two dos zwei deux dois duas",
            "three tres drei trois",
            "four cuatro vier quatre quatro",
            "five cinco funf cinq",
            "six seis sechs",
            "seven siete sieben sept sete",
            "eight ocho acht huit oito",
            "nine nueve neun",
            "ten diez zehn dix dez",
        ),
        start=1,
    )
    for word in words.split()
}
_ARTICLES = "una|un|une|ein|eine|einen|um|uma|dos(?= [a-z]+s\\b)(?<!^dos)"
_NUMBER = rf"(?<![\w#$€£.,/-])({'|'.join(_NUMBERS)}|[1-9][0-9]?)"
_NO_UNIT = rf"(?! ?(?:{either('unit')})(?!\w))"
_COUNTS = [
    # "Two of the four", "1 x", "only one", and a number that opens the clause or follows a verb.
    re.compile(rf"(?<!this )(?<!that )(?<!the ){_NUMBER} (?:{either('out_of')})\b"),
    re.compile(rf"{_NUMBER} ?[x×](?![\w])(?! ?\d)"),
    re.compile(r"(?<!\d )\b[x×] ?([1-9][0-9]?)\b"),
    re.compile(rf"\b(?:{either('only')}) {_NUMBER}\b{_NO_UNIT}"),
    re.compile(
        rf"(?:^|\b(?:{either('before_a_count')}) )(?!(?:{_ARTICLES}) ){_NUMBER}(?= [a-z]){_NO_UNIT}"
    ),
]
_BOTH = re.compile(rf"\b(?:{either('both')})\b{_NO_UNIT}")
_LISTING = re.compile(r",| (?:and|y|und|et|e|plus|&) ")
_ONLY_CAME = re.compile(rf"(?=.*\b(?:{either('only')})\b)(?=.*\b(?:{either('came')})\b)")
_EXCEPT = words_for("except")
_DAMAGED, _EVERYTHING = words_for("damaged"), words_for("everything")


def mentions_on_form(field: str) -> tuple[Mention, ...]:
    """Parses the form's field of items.

    It has one on each line, or else between commas, perhaps with a count: "2 x Socks".
    """
    items = field.splitlines() if "\n" in field else re.split(r"[,;]", field)
    found = []
    for item in filter(None, map(str.strip, items[:_MOST_ITEMS])):
        counted = _COUNTED.fullmatch(item)
        name, count = (
            (counted[2] or counted[3], int(counted[1] or counted[4])) if counted else (item, None)
        )
        place = int(name) if re.fullmatch(r"[1-9][0-9]?", name) else None
        found.append(Mention(words=word_digests(name), count=count, on_form=True, place=place))
    return tuple(found)


def mentions_in(clauses: Sequence[str], roles: Sequence[Role]) -> tuple[Mention, ...]:
    """Returns the words and counts in each clause that may name a line of the order."""
    return tuple(
        mention
        for clause, role in zip(clauses, roles, strict=True)
        for mention in _mentions(flat(clause), role)
        if mention.words or mention.count
    )[:_MOST_ITEMS]


def means_everything(clauses: Sequence[str], roles: Sequence[Role]) -> bool:
    """Returns whether all the items are plainly meant, and none is said to be kept."""
    said = (
        flat(clause) for clause, role in zip(clauses, roles, strict=True) if role != "background"
    )
    excepts = any(_EXCEPT.search(flat(clause)) for clause in clauses)
    return (
        not excepts
        and "kept" not in roles
        and any(affirmed(_EVERYTHING, clause) for clause in said)
    )


def _mentions(clause: str, role: Role) -> Iterator[Mention]:
    # "Only three of the four came" counts those that are not affected.
    counts_others = _ONLY_CAME.match(clause) and not _DAMAGED.search(clause)
    if role == "affected" and _EXCEPT.search(clause):
        # "I am returning it all except the jug" and "all is fine except the jug" are opposites.
        role = "unsure"
    if role != "affected" or counts_others:
        yield Mention(words=word_digests(clause), role=role)
        return
    parts = _LISTING.split(clause)
    counts = [_count(part) for part in parts]
    if not any(counts):
        # In "both the mug and the jug", "both" counts kinds of item.
        both = len(parts) == 1 and _BOTH.search(clause)
        yield Mention(words=word_digests(clause), count=2 if both else None)
        return
    for part, count in zip(parts, counts, strict=True):
        yield Mention(words=word_digests(part), count=count)


def _count(part: str) -> int | None:
    for pattern in _COUNTS:
        if found := {match[1] for match in pattern.finditer(part.strip())}:
            counts = {_NUMBERS.get(word) or int(word) for word in found}
            return counts.pop() if len(counts) == 1 else None
    return None
