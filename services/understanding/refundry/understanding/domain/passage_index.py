"""Finds the help passage that fits a question, by the rarer words that they share."""

import math
from collections import Counter
from collections.abc import Mapping

from refundry.contracts.personal_data import word_digests
from refundry.runtime.config.articles import Passage

_COMMON = set(
    word_digests(
        "a about am an any are at be but by can could do does from get have hello hi how i if in "
        "is it know like long me much my need of on or our please tell thank thanks that there "
        "this to us want was we what when where which who why will would you your"
    )
)
# Of the question's weight. Below this, or without a clear winner, a person answers.
_LEAST_COVERED = 0.6
_LEAST_LEAD = 1.15
_HEADING_WEIGHT = 1.5


class PassageIndex:
    """A keyword index of a shop's help passages."""

    def __init__(self, passages: Mapping[str, Passage]) -> None:
        self._weights = {
            id_: dict.fromkeys(_terms(p.text), 1.0)
            | dict.fromkeys(_terms(p.heading), _HEADING_WEIGHT)
            for id_, p in passages.items()
        }
        self._passages_with = Counter(term for terms in self._weights.values() for term in terms)

    def passage_for(self, words: str) -> str | None:
        """Returns the id of the one passage that clearly fits the question, or None."""
        if not self._weights:
            return None
        rarity = {
            term: math.log(1 + len(self._weights) / max(1, self._passages_with[term]))
            for term in _terms(words)
        }
        scores = {
            id_: sum(weight * weights.get(term, 0) for term, weight in rarity.items())
            for id_, weights in self._weights.items()
        }
        best = max(scores, key=scores.__getitem__)
        score = scores.pop(best)
        fits = score > _LEAST_COVERED * sum(rarity.values())
        return best if fits and score >= _LEAST_LEAD * max(scores.values(), default=0) else None


def _terms(text: str) -> set[str]:
    return set(word_digests(text)) - _COMMON
