"""Finds Shopify orders. Its search is loose, so every match is checked."""

from datetime import datetime

from refundry.connectors.shopify.api import N, Node, ShopifyApi, quoted, quoted_time
from refundry.connectors.shopify.basics import Named
from refundry.connectors.shopify.lines import MoreLines
from refundry.connectors.shopify.records import ShopifyOrder
from refundry.ports.errors import Inconclusive, Unavailable

# A search that matches more than this has ignored its filter.
_MOST_PAGES_SEARCHED = 10
_MOST_LINES = 1000


class _Scope(Node):
    handle: str


class _Installation(Node):
    access_scopes: tuple[_Scope, ...]


async def granted_scopes(api: ShopifyApi) -> set[str]:
    """Returns the scopes that the shop has granted to our app."""
    installation = await api.demand("Scopes", _Installation)
    return {scope.handle for scope in installation.access_scopes}


async def find_order(api: ShopifyApi, number: str) -> ShopifyOrder | None:
    """Reads the order with exactly this name, with all its lines. None if there is none."""
    named = await search_orders(api, "FindOrder", Named, f"name:{quoted(number)}")
    exact = {order.id for order in named if order.name.upper() == number.upper()}
    if len(exact) > 1:
        raise Inconclusive("several orders have this name")
    if not exact:
        return None
    order = await api.demand("ReadOrder", ShopifyOrder, id=exact.pop())
    page, lines = order.line_items, list(order.line_items.nodes)
    while page.page_info.has_next_page:
        if len(lines) > _MOST_LINES:
            raise Inconclusive("the order has too many lines")
        after = page.page_info.end_cursor
        page = (await api.demand("MoreLines", MoreLines, id=order.id, after=after)).line_items
        lines += page.nodes
    return order.model_copy(update={"line_items": page.model_copy(update={"nodes": tuple(lines)})})


async def require_order(api: ShopifyApi, number: str) -> ShopifyOrder:
    """Reads an order that is known to exist. Raises `Unavailable` if it is not shown."""
    if found := await find_order(api, number):
        return found
    raise Unavailable("Shopify no longer shows the order")


async def search_orders(api: ShopifyApi, operation: str, model: type[N], search: str) -> list[N]:
    """Returns every match of a search. Raises `Inconclusive` if there are too many."""
    pages = []
    async for page in api.pages(operation, model, search=search):
        pages.append(page)
        if len(pages) > _MOST_PAGES_SEARCHED:
            raise Inconclusive("the search matched too many orders")
    return [order for page in pages for order in page]


def changed_since(moment: datetime) -> str:
    """Returns the search term for orders that were updated at or after a moment."""
    return f"updated_at:>={quoted_time(moment)}"
