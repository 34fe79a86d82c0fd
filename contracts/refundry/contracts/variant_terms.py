"""Spells sizes and colours in one way, so that a customer's words match a shop's names for them.

"Large", "L" and "grande" are one term, and so are "blue" and "blauen". The lists are model-written.
"""

import re
from collections.abc import Iterable

from refundry.contracts.personal_data import digest_of_word, without_accents

# From the smallest.
LETTER_SIZES = ("xxxs", "xxs", "xs", "s", "m", "l", "xl", "xxl", "xxxl", "xxxxl", "xxxxxl")
SHADES = ("light", "dark")
SIZE_SYSTEMS = ("uk", "us", "eu")
NUMBER = re.compile(r"[0-9]{1,4}(?:\.[0-9]{1,2})?")

_ENDING = "(?:e[mnrs]?|farben(?:e[mnrs]?)?)?"
_COLOURS = {
    "black": f"schwarz{_ENDING}|noire?s?|negr[oa]s?|pret[oa]s?",
    "white": "weiss(?:e[mnrs]?)?|blancs?|blanches?|blanc[oa]s?|branc[oa]s?",
    "grey": f"gray|grau{_ENDING}|gris(?:es?)?|cinzas?|cinzent[oa]s?",
    "red": f"rot{_ENDING}|rouges?|roj[oa]s?|vermelh[oa]s?|encarnad[oa]s?",
    "blue": f"blau{_ENDING}|bleue?s?|azul(?:es)?|azuis",
    "green": f"gr(?:u|ue)n{_ENDING}|verte?s?|verdes?",
    "yellow": f"gelb{_ENDING}|jaunes?|amarill[oa]s?|amarel[oa]s?",
    "brown": f"braun{_ENDING}|marron(?:es|s)?|marrom|castanh[oa]s?",
    "pink": f"pink{_ENDING}|rosa{_ENDING}|rosad[oa]s?|roses?",
    "purple": f"lila{_ENDING}|violett?{_ENDING}|violetas?|morados?|rox[oa]s?",
    "orange": "orange[mnrs]?|naranjas?|laranjas?",
    "beige": "beige[mnrs]?|beis|bege",
    "cream": f"crem[ea]{_ENDING}",
    "navy": "marine|marino|marinho",
    "gold": "gold(?:en(?:e[mnrs]?)?)?|doree?s?|dorad[oa]s?|dourad[oa]s?",
    "silver": "silber(?:n(?:e[mnrs]?)?)?|argentee?s?|platead[oa]s?|pratead[oa]s?",
    "burgundy": f"bordeaux|weinrot{_ENDING}|burdeos|bordo",
    "turquoise": f"turkis{_ENDING}|turquesa",
    "olive": f"oliva?{_ENDING}",
    "khaki": "kaki|caqui",
    "ivory": "elfenbein|ivoire|marfil|marfim",
    "charcoal": "anthrazit|anthracite|antracit[ae]",
    "mustard": "senf|senfgelb|moutarde|mostaza|mostarda",
} | {name: name for name in ("teal", "maroon", "lilac", "coral", "taupe", "tan", "mint", "rust")}
COLOURS = frozenset(_COLOURS)
MEASURES = {
    "ml": "millilit(?:er|re)s?",
    "litre": "l|lit(?:er|re|ro)s?",
    "gram": "g|gr|gramm?[eo]?s?|gramas?",
    "kg": "kilos?",
    "oz": "ounces?",
    "lb": "lbs",
    "cm": "centimet(?:er|re|ro)s?",
    "mm": "millimet(?:er|re)s?",
    "metre": "m|met(?:er|re|ro)s?",
    "inch": "inches|zoll|pouces?|pulgadas?|polegadas?",
    "ft": "foot|feet",
    "gb": "gigas?",
    "tb": "teras?",
}
_OTHERS = {
    "s": "small|klein(?:e[mnrs]?)?|petite?s?|pequen[oa]s?|p",
    "m": "medium|med|mittel|mittlere[mnrs]?|moyen(?:ne)?s?|median[oa]s?|medi[oa]",
    "l": "large|gross|grosses|grande?s?|g",
    "xs": "pp",
    "xl": "gg",
    "light": "lighter|pale|hell|claire?s?|clar[oa]s?",
    "dark": "darker|dunkel|foncee?s?|oscur[oa]s?|escur[oa]s?",
}


def _by_group(spellings: dict[str, str]) -> re.Pattern[str]:
    return re.compile("|".join(f"(?P<{term}>{term}|{more})" for term, more in spellings.items()))


_TERM, _MEASURE = _by_group(_COLOURS | _OTHERS), _by_group(MEASURES)
_ANY_MEASURE = "|".join([*MEASURES, *MEASURES.values()])
_WORD = re.compile(rf"{NUMBER.pattern}(?![^\W_])|[^\W_]+(?:'[a-z]+)?")
_RESPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\b(?:[cdjlmnst]|qu)'(?=\w)", ""),
        (
            r"(?<=\d)(?: 1/2| ?1\u20442| and a half| y medio| et demie?| e meio|[.,]50?)(?![\d/])",
            ".5",
        ),
        (r"(?<=\d),(?=\d\d?\b)", "."),
        (r"\b([2-5]) ?x([ls])\b", lambda found: "x" * int(found[1]) + found[2]),
        (r"\b(?:extra|x)[ -]?(?:extra|x)[ -]?(large|small)\b", lambda found: f"xx{found[1][0]}"),
        (r"\b(?:extra|x)[ -]?(?:large|grande?|gross)\b", "xl"),
        (r"\b(?:extra|x)[ -]?(?:small|pequen[oa]|petite?|klein)\b", "xs"),
        (r"(?<=\d) ?x ?(?=\d)", " "),
        (rf"(?<=\d)(?=(?:{_ANY_MEASURE})\b)|\b(uk|us|eu)(?=\d)", r"\1 "),
        (r"\b(hell|dunkel)(?=blau|gr[au]|rot|braun|gelb|rosa)", r"\1 "),
        (r"\bnavy[ -]blue\b|\bmarineblau\w*|\b(?:bleue?s?|azul)[ -]marin(?:e|h?o)\b", "navy"),
    )
]


def variant_terms(text: str) -> list[str]:
    """Returns the words of a text in order, with each size, colour and measure in one spelling."""
    plain = without_accents(text.casefold().replace("’", "'"))
    plain = " ".join(plain.split())
    for pattern, replacement in _RESPELLINGS:
        plain = pattern.sub(replacement, plain)
    terms: list[str] = []
    for word in _WORD.findall(plain):
        # After a number, "l" is a litre.
        measure = _MEASURE.fullmatch(word) if terms and terms[-1][-1].isdigit() else None
        known = measure or _TERM.fullmatch(word)
        terms.append(str(known.lastgroup) if known else word)
    return terms


def term_digests(terms: Iterable[str]) -> tuple[str, ...]:
    """Hashes terms. None has the digest of a plain word, so both can be in one `Mention`."""
    return tuple(dict.fromkeys(digest_of_word(f"={term}") for term in terms))
