"""Learns from the examples' vectors how likely each intent is: kernel logistic regression.

A straight boundary does badly here, because `other` is not one topic but all that surrounds the
rest. With a kernel, a message is judged by the examples that are near it.
"""

from collections.abc import Sequence

import numpy as np

from refundry.contracts.codes import Intent
from refundry.understanding.local.encoder import Vectors

_INTENTS = tuple(Intent)
# How fast an example's say falls off with distance.
_SHARPNESS = 1.5
# Higher makes the reader less sure: it acts on fewer messages, and is wrong about fewer.
_CAUTION = 0.008
# A fixed number of steps from zero, with nothing random, gives the same reader at every start.
_STEPS = 500


class Classifier:
    def __init__(self, examples: Vectors, intents: Sequence[Intent]) -> None:
        self._examples = examples
        likeness = self._likeness(examples)
        truth = np.eye(len(_INTENTS), dtype=np.float32)[[_INTENTS.index(i) for i in intents]]
        # The largest row sum bounds the loss's curvature, so this step cannot overshoot.
        step = 1 / (float(likeness.sum(axis=1).max()) / 2 + _CAUTION)
        weights: Vectors = np.zeros_like(truth)
        previous = weights
        for count in range(_STEPS):
            ahead = weights + (weights - previous) * (count / (count + 3))  # Nesterov's momentum.
            slope = _shares(likeness @ ahead) - truth + _CAUTION * ahead
            previous, weights = weights, (ahead - step * slope).astype(np.float32)
        self._weights = weights

    def chances(self, vectors: Vectors) -> list[dict[Intent, float]]:
        shares = _shares(self._likeness(vectors) @ self._weights)
        return [dict(zip(_INTENTS, row, strict=True)) for row in shares.tolist()]

    def _likeness(self, vectors: Vectors) -> Vectors:
        # In place, because for the examples themselves this is the largest array in the process.
        likeness: Vectors = vectors @ self._examples.T
        likeness -= 1
        likeness *= _SHARPNESS
        np.exp(likeness, out=likeness)
        return likeness


def _shares(scores: Vectors) -> Vectors:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares: Vectors = odds / odds.sum(axis=1, keepdims=True)
    return shares
