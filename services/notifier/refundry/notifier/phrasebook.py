"""A shop's reply templates in each language, and money and dates as each locale writes them."""

import contextlib
import re
import tomllib
from collections.abc import Mapping
from datetime import datetime
from functools import cache, lru_cache
from importlib import resources
from pathlib import Path

from babel import Locale, UnknownLocaleError
from babel.dates import format_date
from babel.numbers import format_currency

from refundry.contracts.documents import BadInput, read_toml
from refundry.contracts.money import Money
from refundry.rules.days import day_of
from refundry.runtime.settings import read_file

LANGUAGES = ("en", "es", "de", "fr", "pt")

_BLANK = re.compile(r"\{(\w+)\}")


@cache
def _built_in(language: str) -> dict[str, str]:
    file = resources.files(__package__) / "templates" / "replies" / f"{language}.toml"
    return tomllib.loads(file.read_text("utf-8"))


class Voice:
    """Writes one message. It remembers what it filled in, so that a rewording can be checked."""

    def __init__(self, templates: Mapping[str, str], locale: Locale, time_zone: str) -> None:
        self._templates, self._locale, self._time_zone = templates, locale, time_zone
        self.filled: list[str] = []

    def __call__(self, key: str, **values: object) -> str:
        """Values that the template has no use for are left out."""
        return _BLANK.sub(lambda blank: self.show(values[blank[1]]), self._templates[key])

    def show(self, value: object) -> str:
        if isinstance(value, Money):
            # Without this, an amount would be rounded to the decimals that are customary.
            value = format_currency(
                value.major, value.currency, locale=self._locale, decimal_quantization=False
            )
        elif isinstance(value, datetime):
            value = format_date(day_of(value, self._time_zone), "long", self._locale)
        self.filled.append(str(value))
        return str(value)


class Phrasebook:
    def __init__(self, default: str = "en", folder: Path | None = None) -> None:
        self._default = default
        self._templates = {language: dict(_built_in(language)) for language in LANGUAGES}
        for file in sorted(folder.glob("[!.]*.toml")) if folder else ():
            if file.stem not in LANGUAGES:
                raise BadInput(f"{file}: name it for one of {', '.join(LANGUAGES)}")
            self._templates[file.stem] |= _overrides(file)

    def voice(self, locale: str | None, time_zone: str) -> Voice:
        spoken = _locale(locale or "")
        if spoken is None or spoken.language not in LANGUAGES:
            spoken = Locale(self._default)
        return Voice(self._templates[spoken.language], spoken, time_zone)


@lru_cache(maxsize=256)
def _locale(name: str) -> Locale | None:
    """Zendesk has variants of its own, like "fr-x-keep"."""
    parts = re.split(r"[-_]", name)
    for known in (parts[:2], parts[:1]):
        with contextlib.suppress(ValueError, UnknownLocaleError):
            return Locale.parse("_".join(known))
    return None


def _overrides(file: Path) -> dict[str, str]:
    written = read_toml(read_file(file), str(file))
    for key, text in written.items():
        if key not in _built_in("en"):
            raise BadInput(f"{file}: {key}: there is no such template")
        if not (isinstance(text, str) and text.strip()):
            raise BadInput(f"{file}: {key}: must be text")
        blanks = set(_BLANK.findall(_built_in("en")[key]))
        if set(_BLANK.findall(text)) != blanks or re.search(r"[{}]", _BLANK.sub("", text)):
            wanted = " ".join(f"{{{blank}}}" for blank in sorted(blanks)) or "nothing"
            raise BadInput(f"{file}: {key}: in braces it must have exactly {wanted}")
    return written
