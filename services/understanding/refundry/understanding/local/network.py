"""A small network over the encoder's token vectors, which gives each label a score.

Each token is seen with its two neighbours. Only the strongest response in the whole text counts,
so a request weighs the same in a long mail as alone.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from refundry.understanding.domain.labels import ACTIONS, AnswerLabel, Label
from refundry.understanding.local.encoder import Vectors

Indices = NDArray[np.intp]
Weights = dict[str, Vectors]

# Which of the encoder's layers the networks read. Later ones keep less of the single words.
LAYERS = (9,)
OUTPUTS: dict[str, tuple[str, ...]] = {
    "messages": tuple(Label),
    "answers": (*AnswerLabel, *ACTIONS),
    "clauses": ("affected", "kept", "background"),
}
WEIGHTS_FILE = Path(__file__).parent / "weights.npz"


def chances(scores: Vectors) -> Vectors:
    """Turns scores into probabilities, with the logistic function."""
    result: Vectors = 1 / (1 + np.exp(-np.clip(scores, -30, 30)))
    return result


def with_neighbours(rows: Vectors, starts: Indices) -> Vectors:
    """Sets each row between the one before and the one after, within its sentence."""
    before, after = np.roll(rows, 1, axis=0), np.roll(rows, -1, axis=0)
    before[starts] = after[starts - 1] = 0
    return np.concatenate([before, rows, after], axis=1)


def responses(weights: Weights, tokens: Vectors, starts: Indices) -> tuple[Vectors, Vectors]:
    """Returns each token's responses, and the windows that gave them.

    Sentences begin at `starts`.
    """
    alone = np.maximum(tokens @ weights["token"] + weights["token_bias"], 0)
    windows = with_neighbours(alone, starts)
    return alone + windows @ weights["window"], windows


def scores(weights: Weights, strongest: Vectors) -> tuple[Vectors, Vectors]:
    """Returns each text's scores, and the hidden layer that gave them."""
    hidden = np.maximum(strongest @ weights["hidden"] + weights["hidden_bias"], 0)
    return hidden @ weights["output"] + weights["output_bias"], hidden


@dataclass(frozen=True)
class Classifier:
    """Networks that were trained from different starts, and whose scores are averaged."""

    outputs: tuple[str, ...]
    members: Sequence[Weights]

    @classmethod
    def stored(cls, kind: str, arrays: Mapping[str, Vectors]) -> Self:
        members: dict[str, Weights] = {}
        for key in arrays:
            if key.startswith(f"{kind}."):
                _, member, name = key.split(".")
                members.setdefault(member, {})[name] = arrays[key].astype(np.float32)
        return cls(OUTPUTS[kind], list(members.values()))

    def judge(
        self, sentences: Sequence[Vectors], groups: Sequence[slice]
    ) -> list[dict[str, float]]:
        """Returns the chance of each label, for each group of the sentences."""
        starts = np.cumsum([0, *map(len, sentences[:-1])])
        tokens = np.concatenate(sentences)
        total = np.zeros((len(groups), len(self.outputs)), np.float32)
        for weights in self.members:
            strongest = np.maximum.reduceat(responses(weights, tokens, starts)[0], starts)
            total += scores(weights, np.stack([strongest[group].max(0) for group in groups]))[0]
        rows = chances(np.divide(total, len(self.members), dtype=np.float32)).tolist()
        return [dict(zip(self.outputs, row, strict=True)) for row in rows]
