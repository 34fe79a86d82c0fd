"""Opens whichever back end a shop's settings name."""

from contextlib import AsyncExitStack

from refundry.connectors.backend import Access, Backend
from refundry.connectors.http_shop.client import HttpShop
from refundry.runtime.config.settings import Settings


async def open_backend(
    settings: Settings, shop: str, access: Access, resources: AsyncExitStack
) -> Backend:
    # Each is imported only where it is used: Stripe's SDK alone takes a third of a second.
    match settings.shops[shop].backend.kind:
        case "stripe":
            from refundry.connectors.stripe.shop import StripeShop

            return await StripeShop.open(settings, shop, access, resources)
        case "shopify":
            from refundry.connectors.shopify.shop import ShopifyShop

            return await ShopifyShop.open(settings, shop, access, resources)
        case "http":
            return await HttpShop.open(settings, shop, access, resources)
