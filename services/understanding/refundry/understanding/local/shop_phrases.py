"""A shop's own phrases for each intent (`model.examples`), matched by nearness of meaning."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from refundry.contracts.codes import Intent
from refundry.contracts.documents import BadInput, read_toml
from refundry.runtime.config.settings import read_file
from refundry.understanding.local.encoder import LAST_LAYER, Encoder, Vectors, normalised

# Every phrase is encoded when the service starts, at about 100 a second.
MOST_PHRASES = 4000
# The cosine from which a sentence says what a phrase says.
_LEAST_LIKENESS = 0.8
_BATCH = 32


class ShopPhrases:
    """An index of a shop's phrases by their sentence embeddings."""

    def __init__(self, encoder: Encoder, files: Sequence[Path]) -> None:
        phrases = read_phrases(files)
        self._encoder, self._intents = encoder, list(phrases.values())
        self._meanings = self._meanings_of(list(phrases)) if phrases else None

    def intent_of(self, sentences: Sequence[str]) -> Intent | None:
        """Returns the intent of the phrase nearest to any sentence, if it is near enough."""
        if self._meanings is None or not sentences:
            return None
        likeness = (self._meanings @ self._meanings_of(sentences).T).max(axis=1)
        return self._intents[likeness.argmax()] if likeness.max() >= _LEAST_LIKENESS else None

    def _meanings_of(self, texts: Sequence[str]) -> Vectors:
        spelled = list(map(normalised, texts))
        batches = (spelled[start : start + _BATCH] for start in range(0, len(spelled), _BATCH))
        means = np.stack(
            [t.mean(0) for b in batches for t in self._encoder.encode(b, [LAST_LAYER])]
        )
        units: Vectors = means / np.linalg.norm(means, axis=1, keepdims=True)
        return units


def read_phrases(files: Sequence[Path]) -> dict[str, Intent]:
    """Returns each phrase with its intent. If two files have a phrase, the later one counts."""
    phrases: dict[str, tuple[str, Intent]] = {}
    for path in files:
        phrases |= _in_file(read_file(path), str(path))
        if len(phrases) > MOST_PHRASES:
            raise BadInput(
                f"{path}: this makes {len(phrases)} example phrases; the most is {MOST_PHRASES}"
            )
    return dict(phrases.values())


def _in_file(raw: bytes, source: str) -> dict[str, tuple[str, Intent]]:
    found: dict[str, tuple[str, Intent]] = {}
    for phrase, intent in _listed(raw, source):
        _, earlier = found.setdefault(phrase.casefold(), (phrase, intent))
        if earlier != intent:
            raise BadInput(f'{source}: "{phrase}" is under both {earlier} and {intent}')
    return found


def _listed(raw: bytes, source: str) -> Iterator[tuple[str, Intent]]:
    for key, phrases in read_toml(raw, source).items():
        try:
            intent = Intent(key)
        except ValueError:
            raise BadInput(f"{source}: {key}: unknown intent; use {', '.join(Intent)}") from None
        if not isinstance(phrases, list):
            raise BadInput(f'{source}: {key}: write a list of phrases, like {key} = ["one", "two"]')
        for number, phrase in enumerate(phrases, start=1):
            if not (isinstance(phrase, str) and phrase.strip()):
                raise BadInput(f"{source}: {key}: entry {number} is not a phrase in quotes")
            yield " ".join(phrase.split()), intent
