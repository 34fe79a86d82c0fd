"""Tells which language a message is in."""

import re
from functools import cache

from py3langid.langid import MODEL_FILE, LanguageIdentifier

_FEWEST_WORDS = 3
_MOST_CHARACTERS = 1000
_LEAST_CHANCE = 0.5


def language_of(words: str) -> str | None:
    """A two-letter code, or None if the text is too short or too mixed to tell."""
    text = " ".join(re.findall(r"(?:[^\W\d_]|')+", words[:_MOST_CHARACTERS]))
    if len(text.split()) < _FEWEST_WORDS:
        return None
    language, chance = _identifier().classify(text.lower())
    return str(language) if chance >= _LEAST_CHANCE and len(language) == 2 else None


@cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
