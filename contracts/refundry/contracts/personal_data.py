"""Details that a case needs for a while, and that no lasting table or topic may hold."""

import hashlib
import re
import unicodedata
from itertools import filterfalse
from operator import not_
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, StringConstraints

from refundry.contracts.base import OrderNumber, Record, Reference

_LONGEST = 120
# The "m" of "I'm" and the "l" of "l'autre" are no sizes.
_CONTRACTED = re.compile(r"(?<=\w)['’](?:m|s|d|t|ll|re|ve)\b|\b[cdjlmnst]['’](?=\w)", re.IGNORECASE)
_FILLER = frozenset({"the", "and", "for", "with", "one", "der", "die", "das", "les", "los", "las"})


def sanitize_text(text: object) -> str:
    """Reduces text to what an address or a product's name needs, so Zendesk acts on none of it.

    Zendesk expands Liquid and Markdown in our comments, and turns addresses into links.
    """
    plain = unicodedata.normalize("NFC", str(text))
    kept = (c if unicodedata.category(c)[0] in "LMN" or c in ".,'’-/#&+°()" else " " for c in plain)
    unlinked = re.sub(r"(?<=\w\w)\.(?=[^\W\d]{2})", ". ", "".join(kept))
    return " ".join(unlinked.split())[:_LONGEST].strip()


SanitizedText = Annotated[str, BeforeValidator(sanitize_text)]


class Address(Record):
    """A postal address, with each part sanitized."""

    line1: SanitizedText = Field(min_length=1)
    line2: SanitizedText = ""
    city: SanitizedText = Field(min_length=1)
    region: SanitizedText = ""
    postcode: SanitizedText = ""
    country: Annotated[str, StringConstraints(pattern=r"^[A-Z]{2}$")]

    def __str__(self) -> str:
        area = f"{self.region} {self.postcode}".strip()
        return ", ".join(filter(None, (self.line1, self.line2, self.city, area, self.country)))


class Recipient(Address):
    """Whom an order was sent to, which is who sends a return."""

    name: SanitizedText = ""
    phone: SanitizedText = ""


class Mention(Record):
    """Words that may name a line of the order. Decision is given only their digests."""

    words: tuple[str, ...] = Field(max_length=200)
    count: int | None = Field(default=None, ge=1)
    on_form: bool = False
    place: int | None = Field(default=None, description="If all that was typed is a number.")
    role: Literal["affected", "kept", "background", "unsure"] = Field(
        default="affected", description="Whether the request is about what these words name."
    )


def without_accents(text: str) -> str:
    """Removes accents, and replaces ligatures and the like with plain letters.

    It works a letter at a time: Python takes quadratic time to put a long run of accents in order.
    """
    if text.isascii():
        return text
    spelled = {ord(letter): unicodedata.normalize("NFKD", letter) for letter in set(text)}
    return text.translate(
        {code: "".join(filterfalse(unicodedata.combining, s)) for code, s in spelled.items()}
    )


def word_digests(text: str) -> tuple[str, ...]:
    """Hashes each word, without its letter case, accents or a plural's ending."""
    bare = _CONTRACTED.sub(" ", without_accents(text))
    words = (word for word in re.findall(r"[^\W_]+", bare.casefold()) if word not in _FILLER)
    stems = (re.sub(r"(?<=\w{3})(es|s|e)$", "", word) for word in words)
    digests = (hashlib.sha256(stem.encode()).hexdigest()[:12] for stem in stems)
    return tuple(dict.fromkeys(digests))[:200]


def _plain_link(url: object) -> str | None:
    return str(url) if re.fullmatch(r"https?://[\w.~:/?#@!$&+,;=%-]{1,500}", str(url)) else None


class Parcel(Record):
    """The tracking details of one shipment."""

    carrier: SanitizedText = ""
    number: SanitizedText = ""
    url: Annotated[str | None, BeforeValidator(_plain_link)] = None


class PersonalData(Record):
    """The customer's details that a case needs while it is open."""

    email: str | None = Field(default=None, repr=False, description="To offer recent orders.")
    address: Address | None = Field(default=None, repr=False)
    mentions: tuple[Mention, ...] = ()
    line_names: dict[Reference, SanitizedText] = Field(default_factory=dict)
    parcels: tuple[Parcel, ...] = ()
    products: dict[OrderNumber, tuple[SanitizedText, ...]] = Field(
        default_factory=dict,
        exclude_if=not_,
        description="What is in each of the orders to choose from.",
    )
    variant_names: dict[Reference, SanitizedText] = Field(
        default_factory=dict, exclude_if=not_, description='By id, such as "Large / Green".'
    )
    shipped_to: SanitizedText = Field(default="", repr=False)
    label: Parcel | None = Field(
        default=None, exclude_if=not_, repr=False, description="A return label: `url` is its file."
    )
