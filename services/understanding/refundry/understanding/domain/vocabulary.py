"""Compiles the expressions in `vocabulary.toml`. Every language is matched in every message."""

import re
import tomllib
from importlib import resources

from refundry.contracts.personal_data import without_accents

_TABLE: dict[str, dict[str, list[str]]] = tomllib.loads(
    (resources.files(__package__) / "vocabulary.toml").read_text("utf-8")
)
_PARTS = re.compile(r"<([a-z_]+)>")


def either(name: str) -> str:
    """Returns one expression for all of a meaning's alternatives. `<name>` stands for another's."""
    joined = "|".join(each for entries in _TABLE[name].values() for each in entries)
    return _PARTS.sub(lambda part: f"(?:{either(part[1])})", joined)


def words_for(name: str) -> re.Pattern[str]:
    """Returns the pattern that finds one meaning as whole words."""
    return re.compile(rf"(?<!\w)(?:{either(name)})(?!\w)")


def flat(words: str) -> str:
    """Returns text in lower case, with single spaces and no accents, as the expressions are."""
    return " ".join(without_accents(words.casefold()).split())


_NEGATED = re.compile(rf"(?<!\w)(?:{either('negation')})(?: [\w']+){{0,2}} $")


def affirmed(pattern: re.Pattern[str], text: str) -> bool:
    """Returns whether the pattern is found and not negated, as in "I don't need a manager"."""
    return any(
        not _NEGATED.search(text[max(0, match.start() - 40) : match.start()])
        for match in pattern.finditer(text)
    )
