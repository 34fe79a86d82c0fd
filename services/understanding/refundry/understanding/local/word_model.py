"""A second opinion on consent: logistic regression over hashed words and runs of letters.

A network notices only what it has learnt to look for. Here every word counts, so one that is
foreign to agreement weighs against a yes.
"""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from refundry.understanding.domain.vocabulary import flat
from refundry.understanding.local.encoder import Vectors
from refundry.understanding.local.network import Indices, chances

_BUCKETS = 2**16
_STEPS, _RATE, _DECAY = 400, 0.5, 0.02


@dataclass(frozen=True)
class WordModel:
    """A linear model over a reply's words, which gives the log-odds that it is a yes."""

    weights: Vectors

    @classmethod
    def fit(cls, texts: Sequence[Sequence[str]], agree: Sequence[bool]) -> Self:
        """Trains the model. Each text is given as its sentences."""
        features = [_features(text) for text in texts]
        sizes = np.array([len(found) for found in features])
        columns, rows = np.concatenate(features), np.repeat(np.arange(len(sizes)), sizes)
        scale, weights, squares = sizes**-0.5, np.zeros(_BUCKETS), np.full(_BUCKETS, 1e-3)
        for _ in range(_STEPS):
            sums = np.bincount(rows, weights[columns]) * scale
            errors = (chances(sums.astype(np.float32)) - np.array(agree)) * scale
            slope = np.bincount(columns, errors[rows], _BUCKETS) + _DECAY * weights
            squares += slope * slope
            weights -= _RATE * slope / np.sqrt(squares)
        return cls(weights.astype(np.float32))

    def log_odds(self, sentences: Sequence[str]) -> float:
        found = _features(sentences)
        return float(self.weights[found].sum() / len(found) ** 0.5)


def _features(sentences: Sequence[str]) -> Indices:
    words = ["^", *re.findall(r"\w+|\S", flat(" . ".join(sentences)).replace("'", "")), "$"]
    runs = (
        f"~{f' {word} '[start : start + length]}"
        for word in words
        for length in (3, 5)
        for start in range(len(word) + 3 - length)
    )
    named = {*words, *map(" ".join, pairwise(words)), *runs}
    return np.array(sorted({zlib.crc32(name.encode()) % _BUCKETS for name in named}))
