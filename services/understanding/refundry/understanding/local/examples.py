"""Reads the labelled texts in `examples/`, from which the classifiers are trained."""

import hashlib
import random
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from refundry.understanding.domain.sentences import sentences_in
from refundry.understanding.local.encoder import normalised

FOLDER = Path(__file__).parent / "examples"

_CHOICE = re.compile(r"\{([^{}]*\|[^{}]*)\}")
# Each wording of a template's longest choice is used about this many times.
_ROUNDS = 2


@dataclass(frozen=True)
class Example:
    """One labelled training text."""

    text: str
    labels: frozenset[str]
    language: str
    topic: str
    # The text as it was written, if that was a template: "{Can|May} I have a refund?".
    template: str | None = None

    @cached_property
    def sentences(self) -> tuple[str, ...]:
        return tuple(map(normalised, sentences_in(self.text)))


def read_examples(kind: str) -> list[Example]:
    """Returns the examples for one classifier, with each template filled in several ways."""
    return [
        Example(
            text,
            frozenset(key.split()) - {"other"},
            file.name[:2],
            file.stem[3:],
            None if text == written else written,
        )
        for file in sorted((FOLDER / kind).glob("*.toml"))
        for key, texts in tomllib.loads(file.read_text("utf-8")).items()
        for written in texts
        for text in dict.fromkeys(_filled(written))
        if text.strip()
    ]


def digest_of_examples() -> str:
    """Returns the examples' digest, which is stored with the weights that were trained on them."""
    files = sorted(FOLDER.glob("*/*.toml"))
    return hashlib.sha256("".join(file.read_text("utf-8") for file in files).encode()).hexdigest()


def _filled(template: str) -> Iterator[str]:
    """Yields a few wordings of a template, among which each of its alternatives occurs."""
    parts = [
        part.split("|") if place % 2 else [part]
        for place, part in enumerate(_CHOICE.split(template))
    ]
    shuffling = random.Random(template)  # noqa: S311
    for _ in range(_ROUNDS):
        for part in parts:
            shuffling.shuffle(part)
        for variant in range(max(map(len, parts))):
            yield " ".join("".join(part[variant % len(part)] for part in parts).split())
