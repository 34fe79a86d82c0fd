"""The `local` reader: tells what a customer wants, and no text leaves the machine."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

import structlog

from refundry.contracts.codes import Intent
from refundry.contracts.documents import BadInput
from refundry.understanding.guess import Guess
from refundry.understanding.local.examples import read_examples
from refundry.understanding.local.model_files import DEFAULT_MODEL, find_model
from refundry.understanding.local.refusals import refused_in, without
from refundry.understanding.local.sentences import both_ends, sentences_in, weigh
from refundry.understanding.local.spelling import Speller

if TYPE_CHECKING:
    from refundry.understanding.local.classifier import Classifier
    from refundry.understanding.local.encoder import Encoder

__all__ = ["DEFAULT_MODEL", "LocalReader"]

log = structlog.get_logger()


class LocalReader:
    """Nothing in it changes after `load`, so threads may share it."""

    def __init__(self, encoder: "Encoder", speller: Speller, classifier: "Classifier") -> None:
        self._encoder = encoder
        self._speller = speller
        self._classifier = classifier

    @classmethod
    def load(cls, model: str = DEFAULT_MODEL, examples: Sequence[Path] = ()) -> Self:
        """Blocks for seconds. `model` is a folder or a Hugging Face name."""
        phrases = read_examples(examples)
        try:
            # Imported late, so that a missing extra is explained like any other mistake.
            from refundry.understanding.local.classifier import Classifier
            from refundry.understanding.local.encoder import Encoder

            encoder = Encoder(find_model(model))
        except ImportError as error:
            raise BadInput(
                f"the local reader needs its extra: pip install 'refundry[local]' ({error})"
            ) from None
        speller = Speller(phrases, encoder.knows)
        vectors = encoder.encode([speller.mend(phrase) for phrase in phrases])
        return cls(encoder, speller, Classifier(vectors, list(phrases.values())))

    def classify(self, words: str) -> Guess:
        """Blocks. The work is bounded, however long the message."""
        text = self._speller.mend(both_ends(words.strip()))
        if not any(map(str.isalpha, text)):
            return Guess(Intent.OTHER, 0.0)
        vectors = self._encoder.encode([text, *sentences_in(text)])
        refused = refused_in(text)
        whole, *sentences = (without(refused, part) for part in self._classifier.chances(vectors))
        return weigh(whole, sentences, length=len(text))

    async def guess(self, words: str) -> Guess | None:
        try:
            return await asyncio.to_thread(self.classify, words)
        except Exception as error:
            # Only the kind is logged: the error's message may quote the customer.
            log.warning("local_reader_failed", error=type(error).__name__)
            return None

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """Blocks. A unit vector for each text, of which about the first 100 words count."""
        vectors: list[list[float]] = self._encoder.encode(texts).tolist()
        return vectors
