"""Mends slips of the finger. To the model, "refnud" has nothing to do with "refund"."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable

# Among shorter words, one slip too often makes a different word.
_WORD = re.compile(r"\b[a-z]{4,20}\b", re.IGNORECASE | re.ASCII)
# Which order is meant says nothing of what is wanted, yet its digits would outweigh the words.
_REFERENCE = re.compile(r"#?\b(?:[A-Za-z]{1,5}-?)?[0-9]{4,}\b")


class Speller:
    """Corrects only words that the model does not know, and only towards the examples' words."""

    def __init__(self, phrases: Iterable[str], is_known: Callable[[str], bool]) -> None:
        self._is_known = is_known
        uses = Counter(word.lower() for phrase in phrases for word in _WORD.findall(phrase))
        self._in_examples = set(uses)
        self._meant: dict[str, str] = {}
        for word, count in uses.most_common():
            # A strange word that occurs once may itself be a typo.
            if len(word) > 4 and (count > 1 or is_known(word)):
                for slip in (word, *_less_a_letter(word), *_swapped(word)):
                    self._meant.setdefault(slip, word)

    def mend(self, text: str) -> str:
        plain = _REFERENCE.sub("123", unicodedata.normalize("NFKC", text))
        return _WORD.sub(self._mend_word, plain)

    def _mend_word(self, match: re.Match[str]) -> str:
        word = match[0].lower()
        if word in self._in_examples or self._is_known(word):
            return match[0]
        return next(filter(None, map(self._meant.get, (word, *_less_a_letter(word)))), match[0])


def _less_a_letter(word: str) -> list[str]:
    return [word[:at] + word[at + 1 :] for at in range(1, len(word))]


def _swapped(word: str) -> list[str]:
    return [word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(len(word) - 1)]
