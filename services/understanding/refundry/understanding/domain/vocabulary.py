"""The expressions in `vocabulary.toml`. Every language is listened for in every message."""

import re
import tomllib
from importlib import resources

from refundry.contracts.personal_data import without_accents

_TABLE: dict[str, dict[str, list[str]]] = tomllib.loads(
    (resources.files(__package__) / "vocabulary.toml").read_text("utf-8")
)
_PARTS = re.compile(r"<([a-z_]+)>")


def either(name: str) -> str:
    """One expression for all of a meaning's alternatives. `<name>` stands for another's."""
    joined = "|".join(each for entries in _TABLE[name].values() for each in entries)
    return _PARTS.sub(lambda part: f"(?:{either(part[1])})", joined)


def words_for(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{either(name)})(?!\w)")


def flat(words: str) -> str:
    """Lower case, single spaces and no accents, which is how the expressions are written."""
    return " ".join(without_accents(words.casefold()).split())


_NEGATED = re.compile(rf"(?<!\w)(?:{either('negation')})(?: [\w']+){{0,2}} $")


def affirmed(pattern: re.Pattern[str], text: str) -> bool:
    """Found, and not as in "I don't need a manager" or "it wasn't a bad job"."""
    return any(
        not _NEGATED.search(text[max(0, match.start() - 40) : match.start()])
        for match in pattern.finditer(text)
    )
