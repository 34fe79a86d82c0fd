"""Tells an address's country from its name, or from the form of the address."""

import re
from functools import cache

from babel import Locale

from refundry.understanding.domain.vocabulary import flat

_ALSO_KNOWN_AS = {
    "usa": "US",
    "u.s": "US",
    "u.s.a": "US",
    "united states of america": "US",
    "uk": "GB",
    "england": "GB",
    "scotland": "GB",
    "wales": "GB",
    "northern ireland": "GB",
    "great britain": "GB",
    "the netherlands": "NL",
    "nederland": "NL",
    "holland": "NL",
    "italia": "IT",
}
# The postcodes whose form only one country uses.
_FORMS = {
    "GB": r"[A-Z]{1,2}[0-9][A-Z0-9]? ?[0-9][A-Z]{2}",
    "CA": r"[A-Z][0-9][A-Z] ?[0-9][A-Z][0-9]",
    "IE": r"(?:[AC-FHKNPRTV-Y][0-9]{2}|D6W) ?(?=[0-9]{0,3}[A-Z])[0-9AC-FHKNPRTV-Y]{4}",
    # In "1600 NW Park Street" the capitals belong to the street.
    "NL": r"[1-9][0-9]{3} ?(?-i:[A-Z]{2})(?! [\w ]+ (?:st|street|ave|avenue)\b)",
    "BR": r"[0-9]{5}-[0-9]{3}",
    "PT": r"[0-9]{4}-[0-9]{3}",
}
POSTCODE = re.compile(
    rf"(?<![\w#+])(?:{'|'.join(_FORMS.values())}|[0-9]{{5}}-[0-9]{{4}}"
    r"|[0-9]{3} [0-9]{3}(?=,? India)|[0-9]{4,6})(?![\w-])",
    re.IGNORECASE,
)
# Regions, with the postcodes that go with them.
_REGIONS = {
    "US": (
        r"[0-9]{5}(?:-[0-9]{4})?",
        (
            "a[lkzr]|c[aot]|d[ec]|fl|ga|hi|i[dlna]|k[sy]|la|m[edainsot]|n[evhjmycd]|o[hkr]|pa|ri|s[cd]"
            "|t[nx]|ut|v[ta]|w[aviy]|alabama|alaska|arizona|arkansas|california|colorado|connecticut"
            "|delaware|florida|georgia|hawaii|idaho|illinois|indiana|iowa|kansas|kentucky|louisiana"
            "|maine|maryland|massachusetts|michigan|minnesota|mississippi|missouri|montana|nebraska"
            "|nevada|new (?:hampshire|jersey|mexico|york)|(?:north|south) (?:carolina|dakota)|ohio"
            "|oklahoma|oregon|pennsylvania|rhode island|tennessee|texas|utah|vermont"
            "|(?:west )?virginia|washington|wisconsin|wyoming"
        ),
    ),
    "AU": ("[0-9]{4}", "nsw|vic|qld|wa|sa|tas|act|nt|new south wales|queensland"),
    "CA": (_FORMS["CA"], "on|qc|bc|ab|mb|sk|ns|nb|nl|pe|ontario|quebec|british columbia|alberta"),
    "IE": ("", r"(?:co\.?|county) \w+"),
    "BR": (_FORMS["BR"], "sp|rj|mg|rs|pr|ba|df|go|ce|es|am"),
    "IN": (
        "[1-9][0-9]{5}",
        (
            "maharashtra|karnataka|tamil nadu|kerala|gujarat|rajasthan|punjab|haryana|telangana|goa"
            "|west bengal|(?:uttar|madhya|andhra|himachal) pradesh|bihar|odisha|assam"
        ),
    ),
}
# With five digits, the word for a street tells. Austria, Belgium and Switzerland have four.
_STREETS = {
    "DE": r"(?:strasse|str\.?|weg|allee|gasse|platz|damm|ring|ufer) \d",
    "FR": r"\d\w*,? (?:bis |ter )?(?:rue|impasse|chemin|allee|quai|cours|avenue |boulevard |bd )",
    "ES": r"^(?!.*\bcol(?:\.|onia))(?:calle|c/|avenida|avda|plaza|paseo|carrer|camino|ronda)",
}


def country_named(name: str, *, codes: bool = True) -> str | None:
    """Returns the ISO code of a country's name. With `codes`, a code counts as a name."""
    text = flat(name).rstrip(".")
    return _countries().get(text) if codes or len(text) > 2 or text == "uk" else None


def is_region(name: str) -> bool:
    return any(re.fullmatch(names, flat(name)) for _, names in _REGIONS.values())


def country_by_form(postcode: str, region: str, street: str) -> str | None:
    """Returns the ISO code that the postcode, the region or the word for a street implies."""
    by_postcode = (code for code, form in _FORMS.items() if re.fullmatch(form, postcode))
    by_region = (
        code
        for code, (form, names) in _REGIONS.items()
        if re.fullmatch(form, postcode) and re.fullmatch(names, flat(region))
    )
    by_street = (
        code
        for code, words in _STREETS.items()
        if re.fullmatch("[0-9]{5}", postcode) and re.search(words, flat(street))
    )
    return next(by_postcode, None) or next(by_region, None) or next(by_street, None)


@cache
def _countries() -> dict[str, str]:
    named = {
        flat(name): code
        for language in ("pt", "fr", "de", "es", "en")
        for code, name in Locale(language).territories.items()
        if code.isalpha()
    }
    return named | {code.lower(): code for code in named.values()} | _ALSO_KNOWN_AS
