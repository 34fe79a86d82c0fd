"""Finds which of an order's lines some words name, in time that is linear in the lines."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from refundry.contracts.personal_data import Mention, digest_of_word, plain_words
from refundry.contracts.variant_terms import term_digests, variant_terms

# Shops name a line "Apron - Large".
_BEFORE_VARIANT = " - "
# Among more lines of one product than this, a size or colour picks none by its meaning.
_MOST_VARIANTS = 50


class LineNames:
    """An index of names by their words. A word names a line if it is in no other line's name.

    Lines of one product are also told apart by their sizes and colours, in any language.
    """

    def __init__(self, names: Mapping[str, str], *, by_variant: bool = True) -> None:
        """Without `by_variant`, a size or a colour names no line."""
        self.keys, self._by_variant = set(names), by_variant
        self._products: dict[str, list[str]] = defaultdict(list)
        self._variants: dict[str, str] = {}
        words = {}
        for key, name in names.items():
            product, self._variants[key] = product_and_variant(name)
            self._products[product].append(key)
            words[key] = set(plain_words(name if by_variant else product))
        digests = {word: digest_of_word(word) for word in set().union(*words.values())}
        holders = Counter(digest for own in words.values() for digest in {digests[w] for w in own})
        self._lines: dict[str, str] = {}
        for key, own in words.items():
            only_here = [word for word in own if holders[digests[word]] == 1]
            # Prose is full of sizes and numbers. They tell lines apart only if nothing else does.
            for word in list(filter(_is_long, only_here)) or only_here:
                self._lines[digests[word]] = key
        self._shared = {
            digests[word]: product
            for product, keys in self._products.items()
            if len(keys) > 1
            for word in filter(_is_long, plain_words(product))
            if holders[digests[word]] == len(keys)
        }
        self._terms: dict[str, set[str]] = {}

    def named_by(self, mention: Mention) -> set[str]:
        """Returns the lines that the words certainly name."""
        said = set(mention.words)
        named = {self._lines[word] for word in said & self._lines.keys()}
        if not self._by_variant:
            return named
        products = self.shared_by(mention)
        if not (named or products) and len(self.keys) <= _MOST_VARIANTS:
            # "The large one".
            products = [keys for keys in self._products.values() if len(keys) > 1]
            found = set().union(*(self._of_variant(keys, said) for keys in products))
            return found if sum(not found.isdisjoint(keys) for keys in products) == 1 else set()
        return named.union(*(self._of_variant(keys, said) for keys in products))

    def shared_by(self, mention: Mention) -> list[list[str]]:
        """Returns the lines of each product that the words name, and that is on several."""
        products = {self._shared[word] for word in mention.words if word in self._shared}
        return [self._products[product] for product in products]

    def _of_variant(self, keys: list[str], said: set[str]) -> set[str]:
        if len(keys) > _MOST_VARIANTS:
            return set()
        for key in keys:
            if key not in self._terms:
                self._terms[key] = set(term_digests(variant_terms(self._variants[key])))
        holders = Counter(term for key in keys for term in self._terms[key])
        return {
            key
            for key in keys
            if (heard := self._terms[key] & said)
            and (heard == self._terms[key] or any(holders[term] == 1 for term in heard))
        }


def product_and_variant(name: str) -> tuple[str, str]:
    """Splits a line's name. Its variant is empty if it shows none."""
    product, _, variant = name.rpartition(_BEFORE_VARIANT)
    return (product, variant) if product else (name, "")


def _is_long(word: str) -> bool:
    return len(word) > 2 and not word.isdigit()
