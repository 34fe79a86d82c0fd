"""Holds a shop's wording in each language, and writes money and dates as each locale does."""

import contextlib
import re
import tomllib
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache, lru_cache
from importlib import resources
from pathlib import Path

from babel import Locale, UnknownLocaleError
from babel.dates import format_date
from babel.lists import format_list
from babel.numbers import format_currency

from refundry.contracts.documents import BadInput, read_toml
from refundry.contracts.money import Money
from refundry.rules.days import day_of
from refundry.runtime.config.settings import read_file

LANGUAGES = ("en", "es", "de", "fr", "pt")

_BLANK = re.compile(r"\{(\w+)\}")
# `{days|day|days}` is the first form if `days` is one, and else the second.
_PLURAL = re.compile(r"\{(days)\|([^{}|]*)\|([^{}|]*)\}")

# Names that an entry may use although ours does not.
_EXTRA_NAMES = {"greeting": {"name", "first_name"}, "not_eligible": {"paid", "asked"}}
# Names that an override may leave out of any entry.
_NEVER_NEEDED = {"reference", "destination", "name", "first_name", "shop"}
# These too, except from the entries that say what a customer picks, agrees to or was granted.
_SELDOM_NEEDED = {"order", "date"}
_EXACT = ("can_", "pick_", "ask_remedy", "recent_order", "order_inferred", "done_credit")
# Entries that an override may set to "".
_OPTIONAL = (
    "greeting",
    "sign_off",
    "signature",
    "sorry_",
    "need_",
    "deed_reference",
    "takes_days",
    "just_reply",
    "photo_may_help",
    "may_return",
)


@cache
def built_in(language: str) -> dict[str, str]:
    """Returns Refundry's own wording in one language, by key."""
    file = resources.files("refundry.notifier") / "templates" / "replies" / f"{language}.toml"
    return tomllib.loads(file.read_text("utf-8"))


class Messages:
    """Fills in the entries of one reply, and remembers the keys and values that it used."""

    def __init__(self, entries: Mapping[str, str], locale: Locale, time_zone: str) -> None:
        self._entries, self._locale, self._time_zone = entries, locale, time_zone
        self.keys: list[str] = []
        self.filled: list[str] = []

    def __call__(self, key: str, **values: object) -> str:
        """Returns one entry with its blanks filled in. It ignores values that it has no use for."""

        def form(plural: re.Match[str]) -> str:
            return plural[
                2 if self._locale.plural_form(int(str(values[plural[1]]))) == "one" else 3
            ]

        self.keys.append(str(key))
        entry = _PLURAL.sub(form, self._entries[key])
        return _BLANK.sub(lambda blank: self.show(values[blank[1]]), entry).strip()

    def show(self, value: object) -> str:
        """Formats a value for the reply's locale, and remembers it."""
        if isinstance(value, Money):
            # Without this, an amount would be rounded to the decimals that are customary.
            value = format_currency(
                value.major, value.currency, locale=self._locale, decimal_quantization=False
            )
        elif isinstance(value, datetime):
            value = format_date(day_of(value, self._time_zone), "long", self._locale)
        self.filled.append(str(value))
        return str(value)

    def joined(self, items: Sequence[str]) -> str:
        """Writes "a, b and c" in the reply's language."""
        return format_list(items, locale=self._locale)


class MessageCatalog:
    """The built-in wording in every language, with a shop's overrides.

    Raises BadInput if a file of those is not valid.
    """

    def __init__(self, default: str = "en", folder: Path | None = None) -> None:
        self._default = default
        self._entries = {language: dict(built_in(language)) for language in LANGUAGES}
        for file in sorted(folder.glob("[!.]*.toml")) if folder else ():
            if file.stem not in LANGUAGES:
                raise BadInput(f"{file}: name it for one of {', '.join(LANGUAGES)}")
            self._entries[file.stem] |= _overrides(file)

    def messages(self, locale: str | None, written_in: str | None, time_zone: str) -> Messages:
        """Chooses the language from the requester's locale and the language that they wrote in.

        Zendesk gives a new user the account's own locale, so that one says nothing about them.
        """
        profile = _locale(locale or "")
        chosen = profile.language if profile and profile.language != self._default else None
        language = next(code for code in (chosen, written_in, self._default) if code in LANGUAGES)
        formats = profile if profile and profile.language == language else Locale(language)
        return Messages(self._entries[language], formats, time_zone)


@lru_cache(maxsize=256)
def _locale(name: str) -> Locale | None:
    """Parses a Zendesk locale, or returns None.

    Zendesk has variants of its own, like "fr-x-keep".
    """
    parts = re.split(r"[-_]", name)
    for known in (parts[:2], parts[:1]):
        with contextlib.suppress(ValueError, UnknownLocaleError):
            return Locale.parse("_".join(known))
    return None


def _overrides(file: Path) -> dict[str, str]:
    written = read_toml(read_file(file), str(file))
    for key, text in written.items():
        if fault := _fault_in(key, text):
            raise BadInput(f"{file}: {key}: {fault}")
    return written


def _fault_in(key: str, text: object) -> str | None:
    if key not in built_in("en"):
        return "there is no such template"
    if not isinstance(text, str) or not (text.strip() or key.startswith(_OPTIONAL)):
        return "must be text"
    ours = set(_BLANK.findall(built_in("en")[key]))
    allowed = ours | _EXTRA_NAMES.get(key, set())
    needed = ours - _NEVER_NEEDED - (set() if key.startswith(_EXACT) else _SELDOM_NEEDED)
    rest = _PLURAL.sub("", text) if "days" in ours else text
    used = set(_BLANK.findall(rest))
    if used - allowed or re.search(r"[{}]", _BLANK.sub("", rest)):
        return f"in braces it may have {'only ' + _braced(allowed) if allowed else 'nothing'}"
    if text.strip() and needed - used:
        return f"it must keep {_braced(needed - used)}"
    return None


def _braced(names: set[str]) -> str:
    return " ".join(f"{{{name}}}" for name in sorted(names))
