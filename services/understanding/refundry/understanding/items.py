"""Finds which items a customer means: by their places in our list, or by name."""

import re

from refundry.contracts.particulars import Mention, word_digests
from refundry.understanding.phrases import without_courtesies
from refundry.understanding.requests import reason_in
from refundry.understanding.vocabulary import flat

_ALL = re.compile(
    r"all(?: of them)?|both|everything|todos?|todas|ambos|alles?|beide|tous?|les deux|tudo"
)
_AROUND_PLACES = re.compile(
    r"\b(?:and|y|und|et|e|items?|numbers?|lines?|orders?|just|only|the|please"
    r"|thanks|thank you|yes)\b|[,.;&+!#]"
)
_COUNTED = re.compile(r"([1-9][0-9]{0,3}) ?[x×] (.+)|(.+) [x×] ?([1-9][0-9]{0,3})")
_CLAUSE = re.compile(
    r"[.,;:!?\n]|\b(?:but|while|whereas|although|though|except|pero|aber|mais|mas)\b"
)
_DENIAL = re.compile(r"\b(?:not|no|except|fine|ok|other)\b|n't")
_ONE = re.compile(r"\b(?:one|1) of\b")
_MOST_ITEMS = 100
_LONGEST_BARE_NAME_WORDS = 5


def picks_in(words: str) -> tuple[int, ...]:
    """Only if the message is nothing else. 0 stands for all."""
    rest = _AROUND_PLACES.sub(" ", flat(without_courtesies(words))).split()
    if _ALL.fullmatch(" ".join(rest)):
        return (0,)
    if len(rest) <= _MOST_ITEMS and all(re.fullmatch(r"[1-9][0-9]?", word) for word in rest):
        return tuple(map(int, rest))
    return ()


def mentions_on_form(field: str) -> tuple[Mention, ...]:
    """One item on each line, or else between commas, perhaps with a count: "2 x Socks"."""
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


def mentions_in(words: str) -> tuple[Mention, ...]:
    """The clauses that say what went wrong: in "the mug broke but the pot is fine", not the pot."""
    text = without_courtesies(words).lower()
    if len(text.split()) <= _LONGEST_BARE_NAME_WORDS and not _DENIAL.search(text):
        clauses = [text]
    else:
        clauses = [clause for clause in _CLAUSE.split(text)[:_MOST_ITEMS] if reason_in(clause)]
    return tuple(
        Mention(words=word_digests(clause), count=1 if _ONE.search(clause) else None)
        for clause in clauses
        if clause.strip()
    )
