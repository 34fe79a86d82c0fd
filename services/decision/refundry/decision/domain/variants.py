"""Matches a customer's words to one of a product's variants, or to none if there is a doubt."""

from collections.abc import Iterable, Mapping
from itertools import pairwise

from refundry.contracts.personal_data import VariantWords, word_digests
from refundry.contracts.variant_terms import (
    LETTER_SIZES,
    NUMBER,
    SIZE_SYSTEMS,
    term_digests,
    variant_terms,
)

# Shops name a variant "Large / Green". Each part is the value of one option.
_BETWEEN_OPTIONS = " / "
_SYSTEMS = set(term_digests(SIZE_SYSTEMS))

_Value = frozenset[str]


class _Doubt(Exception):
    """The words ask for something, and do not say for certain which variant that is."""


class VariantNames:
    """The names of one product's variants, by id."""

    def __init__(self, names: Mapping[str, str]) -> None:
        parts = {id_: name.split(_BETWEEN_OPTIONS) for id_, name in names.items()}
        if len({len(values) for values in parts.values()}) > 1:
            parts = {id_: [name] for id_, name in names.items()}
        self._values = {text: terms_of(text) for values in parts.values() for text in values}
        self._names = {id_: tuple(map(self._values.__getitem__, p)) for id_, p in parts.items()}
        self._options = [set(values) for values in zip(*self._names.values(), strict=True)]
        self._all = frozenset().union(*self._values.values())
        # The likes of "UK" and "ml", which every value of an option has.
        self._common = [
            frozenset.intersection(*values) if len(values) > 1 else frozenset()
            for values in self._options
        ]

    def wanted(
        self, said: Iterable[VariantWords], bought: str, before: str | None, line_name: str = ""
    ) -> str | None:
        """Returns the variant that is wanted after these messages, where `before` was.

        An option that they do not speak of stays as it was.
        """
        chosen, known = before if before in self._names else None, terms_of(line_name)
        for words in said:
            try:
                found = self._match(words, bought, chosen or bought, known)
            except _Doubt:
                chosen = None
            else:
                chosen = found or (None if words.another else chosen)
        return None if chosen == bought else chosen

    def exactly(self, words: VariantWords, listed: Iterable[str]) -> str | None:
        """Returns the one listed variant for which the words are whole values, and nothing more."""
        said = set(words.wanted)

        def is_spelled_out(id_: str) -> bool:
            both = zip(self._names.get(id_, ()), self._common, strict=False)
            values = [value for value, common in both if set() < value - common <= said]
            return bool(values) and said <= frozenset().union(*values)

        fitting = list(filter(is_spelled_out, listed))
        return fitting[0] if len(fitting) == 1 else None

    def has_any(self, words: VariantWords) -> bool:
        """Whether any of the words is in some variant's name."""
        return not self._all.isdisjoint(words.wanted)

    def contradicts(self, words: VariantWords, offered: str) -> bool:
        """Whether the words speak for any other variant than the one offered, or against it."""
        own = frozenset().union(*self._names.get(offered, ()))
        named = {*words.plain, *self._all.intersection(words.wanted)}
        return bool(words.steps or named - own or own.intersection(words.refused))

    def words_for(self, said: Iterable[VariantWords]) -> set[str]:
        """Returns the digests, as in a `Mention`, of each value that the messages ask for."""
        wanted = {term for words in said for term in words.wanted}
        asked = ((text, value) for text, value in self._values.items() if value & wanted)
        return {digest for text, value in asked for digest in (*word_digests(text), *value)}

    def _match(self, words: VariantWords, bought: str, base: str, known: _Value) -> str | None:
        said, had = set(words.wanted), self._names[bought]
        heard = [self._value(place, said, had[place]) for place in range(len(had))]
        terms = [term for value in heard if value for term in value & said]
        if len(terms) > len(set(terms)):
            # One "34" for both the waist and the length.
            raise _Doubt
        if words.steps:
            place, size = self._step(had, words, heard)
            heard[place] = size
        name = tuple(new or old for new, old in zip(heard, self._names[base], strict=True))
        own = frozenset().union(*name)
        systems = said & _SYSTEMS if self._all & _SYSTEMS else set()
        if {*words.plain, *systems} - own.union(known, *had):
            raise _Doubt
        if own.difference(*had).intersection(words.refused):
            raise _Doubt
        if not any(heard):
            return None
        fitting = [id_ for id_, other in self._names.items() if other == name]
        if len(fitting) != 1:
            raise _Doubt
        return fitting[0]

    def _value(self, place: int, said: set[str], had: _Value) -> _Value | None:
        """Returns the value of one option that the words name, in whole or else in part."""
        common = self._common[place]
        touched = {value for value in self._options[place] if (value - common) & said}
        whole = {value for value in touched if value - common <= said}
        # "Light blue" names Light Blue, and not Blue too.
        fitting = {v for v in whole if not any(v < other for other in whole)}
        if fitting <= {had}:
            rest = said - had if fitting else said
            fitting |= {value for value in touched if (value - common) & rest}
        if len(fitting) > 1 and (had in whole or not whole):
            # "I'd like to swap the blue for the green" names the one bought only to be rid of it.
            fitting -= {had}
        if len(fitting) > 1:
            raise _Doubt
        return next(iter(fitting), None)

    def _step(
        self, had: tuple[_Value, ...], words: VariantWords, heard: list[_Value | None]
    ) -> tuple[int, _Value]:
        """Returns the option that is plainly ordered sizes, and its value that many steps away."""
        ranked = [(place, ranks) for place in range(len(had)) if (ranks := self._ranks(place))]
        if len(ranked) != 1:
            raise _Doubt
        ((place, ranks),) = ranked
        start, named = ranks[had[place]], heard[place]
        beyond = {v: rank - start for v, rank in ranks.items() if (rank - start) * words.steps > 0}
        if named and named != had[place]:
            fitting = [named] if named in beyond else []
        elif words.or_more:
            fitting = list(beyond)
        else:
            fitting = [value for value, steps in beyond.items() if steps == words.steps]
            # Where there are half sizes, "one size up" may mean either.
            fitting = fitting if all(rank % 1 == 0 for rank in ranks.values()) else []
        if len(fitting) != 1:
            raise _Doubt
        return place, fitting[0]

    def _ranks(self, place: int) -> dict[_Value, float]:
        """Returns each value's place on a scale of whole sizes, if the option is sizes."""
        sizes = {
            value: [t for t in variant_terms(text) if t in LETTER_SIZES or NUMBER.fullmatch(t)]
            for text, value in self._values.items()
            if value in self._options[place]
        }
        if len(sizes) < 2 or not all(sizes.values()):
            return {}
        if all(len(terms) == 1 and terms[0] in LETTER_SIZES for terms in sizes.values()):
            return {value: LETTER_SIZES.index(terms[0]) for value, terms in sizes.items()}
        if not all(NUMBER.fullmatch(terms[0]) for terms in sizes.values()):
            return {}
        numbers = {value: float(terms[0]) for value, terms in sizes.items()}
        gaps = [larger - smaller for smaller, larger in pairwise(sorted(numbers.values()))]
        if 0 in gaps:
            return {}
        least, unit = min(numbers.values()), max(1, min(gaps))
        return {value: (number - least) / unit for value, number in numbers.items()}


def terms_of(name: str) -> frozenset[str]:
    """Returns the digests of a name's terms."""
    return frozenset(term_digests(variant_terms(name)))
