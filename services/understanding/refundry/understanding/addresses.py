"""Reads a postal address. Whatever is read is shown to the customer before anything changes."""

import re
from functools import cache

from babel import Locale
from pydantic import ValidationError

from refundry.contracts.particulars import Address
from refundry.contracts.tickets import Form
from refundry.understanding.phrases import without_courtesies
from refundry.understanding.vocabulary import flat

_ALSO_KNOWN_AS = {
    "usa": "US",
    "u.s": "US",
    "u.s.a": "US",
    "united states of america": "US",
    "uk": "GB",
    "england": "GB",
    "scotland": "GB",
    "wales": "GB",
    "great britain": "GB",
}
_US_STATES = frozenset(
    [
        "AL",
        "AK",
        "AZ",
        "AR",
        "CA",
        "CO",
        "CT",
        "DE",
        "DC",
        "FL",
        "GA",
        "HI",
        "ID",
        "IL",
        "IN",
        "IA",
        "KS",
        "KY",
        "LA",
        "ME",
        "MD",
        "MA",
        "MI",
        "MN",
        "MS",
        "MO",
        "MT",
        "NE",
        "NV",
        "NH",
        "NJ",
        "NM",
        "NY",
        "NC",
        "ND",
        "OH",
        "OK",
        "OR",
        "PA",
        "RI",
        "SC",
        "SD",
        "TN",
        "TX",
        "UT",
        "VT",
        "VA",
        "WA",
        "WV",
        "WI",
        "WY",
    ]
)
_LEAD_IN = re.compile(r":\s|\b(?:to|is|be|at)\s(?=\d|[A-Z])")
_US_AREA = re.compile(r"(?:(.+?) )?([A-Z]{2}),? ([0-9]{5}(?:-[0-9]{4})?)")
_POSTCODE = re.compile(
    r"\b(?:[0-9]{4,5}(?:-[0-9]{3,4})?|[A-Z]{1,2}[0-9][A-Z0-9]? ?[0-9][A-Z]{2}"
    r"|[A-Z][0-9][A-Z] ?[0-9][A-Z][0-9])\b"
)
_TRAILER = re.compile(r"\s+(?:instead|please)\b.*|[.!?]\s.*|[.!?]$")
_LONGEST = 2000


def address_on_form(form: Form) -> Address | None:
    if form.address_line1 and not form.address_city:
        return address_in(form.address_line1)
    parts = {name: getattr(form, f"address_{name}") or "" for name in Address.model_fields}
    return _address(parts | {"country": _country(parts["country"]) or ""})


def address_in(words: str) -> Address | None:
    """The last that is written as "street, town, postcode, country", on one line or several."""
    text = without_courtesies(words)[:_LONGEST]
    starts = [0, *(lead_in.end() for lead_in in _LEAD_IN.finditer(text))]
    starts += [line.end() for line in re.finditer(r"[.:!?]\n", text)]
    return next(
        filter(None, (_starting(text[start:]) for start in sorted(starts, reverse=True))), None
    )


def _starting(text: str) -> Address | None:
    parts = [part.strip() for part in re.split(r"[,\n]", text) if part.strip()]
    if len(parts) < 2 or len(parts[0].split()) > 6 or not re.search(r"[0-9]", parts[0]):
        return None
    for end in range(2, min(len(parts), 6) + 1):
        head, last = parts[: end - 1], _TRAILER.sub("", parts[end - 1])
        if (area := _US_AREA.fullmatch(last)) and area[2] in _US_STATES:
            *lines, city = [*head, area[1]] if area[1] else head
            return _assembled(lines, city, area[2], area[3], "US")
        if (country := _country(last)) and (found := _with_postcode(head, country)):
            return found
    return None


def _with_postcode(parts: list[str], country: str) -> Address | None:
    for place in range(len(parts) - 1, 0, -1):
        if postcode := _POSTCODE.search(parts[place]):
            beside = parts[place].replace(postcode[0], "").strip()
            rest = [*parts[:place], *filter(None, [beside]), *parts[place + 1 :]]
            region = rest.pop() if len(rest) > 2 and re.fullmatch(r"[A-Z]{2,3}", rest[-1]) else ""
            return _assembled(rest[:-1], rest[-1], region, postcode[0], country)
    return None


def _assembled(
    lines: list[str], city: str, region: str, postcode: str, country: str
) -> Address | None:
    street = {"line1": "".join(lines[:1]), "line2": ", ".join(lines[1:])}
    return _address(
        street | {"city": city, "region": region, "postcode": postcode, "country": country}
    )


def _address(parts: dict[str, str]) -> Address | None:
    try:
        return Address.model_validate(parts)
    except ValidationError:
        return None


def _country(name: str) -> str | None:
    return _countries().get(flat(name).rstrip("."))


@cache
def _countries() -> dict[str, str]:
    named = {
        flat(name): code
        for language in ("pt", "fr", "de", "es", "en")
        for code, name in Locale(language).territories.items()
        if code.isalpha()
    }
    return named | {code.lower(): code for code in named.values()} | _ALSO_KNOWN_AS
