"""Tells which language a message is in."""

import re
from functools import cache

from py3langid.langid import MODEL_FILE, LanguageIdentifier

_FEWEST_WORDS = 3
_MOST_CHARACTERS = 1000
# Most mail is in a language that we reply in, so those need less of a lead over some 140 others.
_LEAST_CHANCE, _LEAST_FOR_OURS = 0.7, 0.25
_OURS = {"en", "es", "de", "fr", "pt"}


def language_of(words: str) -> str | None:
    """Returns a two-letter code, or None if the text is too short or too mixed to tell."""
    text = " ".join(re.findall(r"(?:[^\W\d_]|')+", words[:_MOST_CHARACTERS]))
    if len(text.split()) < _FEWEST_WORDS:
        return None
    language, chance = _identifier().classify(text.lower())
    least = _LEAST_FOR_OURS if language in _OURS else _LEAST_CHANCE
    return str(language) if chance >= least and len(language) == 2 else None


@cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
