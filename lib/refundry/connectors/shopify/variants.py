"""Reads the variants of a line's product, and evens out their prices for an exchange."""

import math
from collections.abc import Collection

from pydantic import Field

from refundry.connectors.shopify.api import Connection, Node, ShopifyApi
from refundry.connectors.shopify.basics import Amount, Identified
from refundry.connectors.shopify.lines import LineItem
from refundry.connectors.shopify.records import ShopifyOrder
from refundry.contracts.orders import Variant
from refundry.contracts.personal_data import sanitize_text
from refundry.ports.commerce import Variants


class _Country(Node):
    country_code_v2: str | None


class _Destination(Node):
    shipping_address: _Country | None


class _Pricing(Node):
    price: Amount


class _InventoryItem(Node):
    tracked: bool


class _Variant(Identified):
    title: str = Field(repr=False)
    available_for_sale: bool
    inventory_quantity: int | None
    inventory_policy: str
    inventory_item: _InventoryItem
    contextual_pricing: _Pricing

    @property
    def available(self) -> int | None:
        if not self.available_for_sale:
            return 0
        unlimited = self.inventory_policy == "CONTINUE" or not self.inventory_item.tracked
        return None if unlimited else max(0, self.inventory_quantity or 0)

    def as_variant(self, item: LineItem) -> Variant:
        bought = item.variant is not None and item.variant.id == self.id
        return Variant(
            id=self.number,
            line_id=item.number,
            price=item.unit_price if bought else self.contextual_pricing.price.as_money(),
            available=self.available,
            bought=bought,
        )


class _Product(Node):
    variants: Connection[_Variant]


async def read_variants(
    api: ShopifyApi, order: ShopifyOrder, line_ids: Collection[str]
) -> Variants:
    """Lists the variants at their prices in the customer's market, if those are in its currency."""
    address = (await api.demand("ReadCountry", _Destination, id=order.id)).shipping_address
    listed, names = [], {}
    for item in order.items().values():
        if item.number not in line_ids or not (item.product and item.variant):
            continue
        asked = {"id": item.product.id, "country": address and address.country_code_v2}
        if product := await api.send("ReadVariants", _Product, **asked):
            every = await api.all_of(
                product.variants, "ReadVariants", _Product, lambda more: more.variants, **asked
            )
            for one in every.nodes:
                if (variant := one.as_variant(item)).price.currency == item.unit_price.currency:
                    listed.append(variant)
                    names[variant.id] = sanitize_text(one.title)
    return Variants(tuple(listed), names)


def variant_id(number: str) -> str:
    """Returns the global id of one of the variants that `read_variants` listed."""
    return f"gid://shopify/ProductVariant/{number}"


def discounts_to_try(price: int, most: int) -> list[float]:
    """Returns percentages that should bring a price down to `most`, the closest first.

    A percentage lowers the tax too. How Shopify rounds it is known only from the total it gives.
    """
    if not 0 <= most < price:
        return []
    exact = 100 * (price - most) / price
    return sorted({min(100, math.ceil(exact * scale) / scale) for scale in (10**6, 100, 10, 1)})
