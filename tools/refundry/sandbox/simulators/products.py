"""The products that a simulated shop's lines sold, with their variants."""

import zlib
from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class ProductVariant:
    """One variant of a product. A product that has no choice of variants has one with no name."""

    id: str
    name: str | None
    # Of one unit, in minor units, with tax.
    price: int
    # None if there is no limit.
    stock: int | None = None


def variant_id(product: str, variant: str | None) -> str:
    """Returns a number that stays the same however a scenario lists the variants."""
    return str(zlib.crc32(f"{product}/{variant or ''}".encode()))


@dataclass(frozen=True)
class Product:
    """What a line sold: the variant bought, and all the variants, which include it."""

    name: str
    bought: ProductVariant
    variants: tuple[ProductVariant, ...]

    @property
    def line_name(self) -> str:
        """As Shopify names a line, and as most shops print it."""
        return f"{self.name} - {self.bought.name}" if self.bought.name else self.name

    def variant(self, wanted: str | None) -> ProductVariant | None:
        return next((variant for variant in self.variants if variant.id == wanted), None)

    def as_variant(self, variant: ProductVariant) -> Self:
        return replace(self, bought=variant)

    def __str__(self) -> str:
        return f"{self.name}/{self.bought.name}" if self.bought.name else self.name
