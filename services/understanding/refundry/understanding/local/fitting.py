"""Fits one network to labelled texts, by gradient descent with Adam."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from refundry.understanding.local.encoder import Vectors
from refundry.understanding.local.network import Indices, Weights, chances, responses, scores

# A text's sentences, and its labels.
Row = tuple[tuple[str, ...], frozenset[str]]

_BATCH = 32
_RATE, _WARM_UP_STEPS, _DECAY = 0.003, 50, 0.05
_DROPOUT = 0.1
# Each text is learnt twice: as it is, and moved this far in the direction that most misleads the
# network. That is what keeps it from acting on mail that merely looks like a request.
_NUDGE = 4.0


def fit(
    draw_rows: Callable[[Generator], Sequence[Row]],
    vectors: Mapping[str, Vectors],
    outputs: Sequence[str],
    *,
    width: int,
    epochs: int,
    seed: int,
) -> Weights:
    """Trains one network, and returns its weights.

    `draw_rows` gives the texts of one epoch, and `vectors` has each sentence's tokens.
    """
    random = np.random.default_rng(seed)
    weights = _initial(next(iter(vectors.values())).shape[1], width, len(outputs), random)
    optimiser = _Adam(weights)
    for epoch in range(epochs):
        rows = draw_rows(random)
        order = random.permutation(len(rows))
        for done in range(0, len(rows), _BATCH):
            batch = [rows[index] for index in order[done : done + _BATCH]]
            sentences = [vectors[sentence] for text, _ in batch for sentence in text]
            starts = np.cumsum([0, *map(len, sentences)])
            bounds = starts[np.cumsum([0, *(len(text) for text, _ in batch)])]
            tokens = np.concatenate(sentences)
            truth = np.array([[name in row[1] for name in outputs] for row in batch], np.float32)
            plain, slope = _gradients(weights, tokens, starts[:-1], bounds, truth, random)
            tokens += _NUDGE * _unit_length(slope @ weights["token"].T, bounds)
            nudged, _ = _gradients(weights, tokens, starts[:-1], bounds, truth, random)
            left = 1 - (epoch + done / len(rows)) / epochs
            optimiser.step({name: plain[name] + nudged[name] for name in weights}, left)
    return weights


def _initial(inputs: int, width: int, outputs: int, random: Generator) -> Weights:
    def matrix(rows: int, columns: int, scale: float) -> Vectors:
        return random.normal(0, scale / rows**0.5, (rows, columns)).astype(np.float32)

    return {
        "token": matrix(inputs, width, 1),
        "token_bias": np.zeros(width, np.float32),
        "window": matrix(3 * width, width, 0.5),
        "hidden": matrix(width, width, 1),
        "hidden_bias": np.zeros(width, np.float32),
        "output": matrix(width, outputs, 0.3),
        "output_bias": np.full(outputs, -3, np.float32),
    }


def _gradients(
    weights: Weights,
    tokens: Vectors,
    starts: Indices,
    bounds: Indices,
    truth: Vectors,
    random: Generator,
) -> tuple[Weights, Vectors]:
    """Returns the cross-entropy's slope for each weight, and for the first layer's sums."""
    each, windows = responses(weights, tokens, starts)
    width = each.shape[1]
    best = np.stack([each[start:end].argmax(0) + start for start, end in pairwise(bounds)])
    kept = (random.random(best.shape) > _DROPOUT) / np.float32(1 - _DROPOUT)
    strongest = np.take_along_axis(each, best, 0)
    strongest *= kept
    scored, hidden = scores(weights, strongest)

    at_output = (chances(scored) - truth) / len(truth)
    at_hidden = at_output @ weights["output"].T * (hidden > 0)
    at_each = np.zeros_like(each)
    np.put_along_axis(at_each, best, at_hidden @ weights["hidden"].T * kept, 0)
    before, own, after = np.split(at_each @ weights["window"].T, 3, axis=1)
    before[starts] = after[starts - 1] = 0
    at_token = at_each + own + np.roll(before, -1, axis=0) + np.roll(after, 1, axis=0)
    at_token *= windows[:, width : 2 * width] > 0
    slopes = {
        "token": tokens.T @ at_token,
        "token_bias": at_token.sum(0),
        "window": windows.T @ at_each,
        "hidden": strongest.T @ at_hidden,
        "hidden_bias": at_hidden.sum(0),
        "output": hidden.T @ at_output,
        "output_bias": at_output.sum(0),
    }
    return slopes, at_token


def _unit_length(rows: Vectors, bounds: Indices) -> Vectors:
    """Scales each text's rows, taken together, to a length of one."""
    lengths = np.sqrt(np.add.reduceat((rows * rows).sum(1), bounds[:-1])) + 1e-12
    rows /= np.repeat(lengths, np.diff(bounds))[:, None]
    return rows


class _Adam:
    def __init__(self, weights: Weights) -> None:
        self._weights, self._steps = weights, 0
        self._means = {name: np.zeros_like(values) for name, values in weights.items()}
        self._squares = {name: np.zeros_like(values) for name, values in weights.items()}

    def step(self, slopes: Weights, left: float) -> None:
        """Updates the weights once. `left` is the share of the training that is still to come."""
        self._steps += 1
        rate = _RATE * min(self._steps / _WARM_UP_STEPS, left)
        unbiased = rate * (1 - 0.99**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        for name, slope in slopes.items():
            mean, square, values = self._means[name], self._squares[name], self._weights[name]
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope + 1e-20 - square)
            values *= 1 - rate * _DECAY * (values.ndim > 1)
            values -= unbiased * mean / (np.sqrt(square) + 1e-7)
