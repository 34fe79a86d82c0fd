"""Finds, reads and refunds Shopify orders. Its search is loose, so every match is checked."""

import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta
from typing import Self

from refundry.connectors.backend import (
    Access,
    Backend,
    Declined,
    Inconclusive,
    OrderFile,
    as_reported,
    oldest_first,
)
from refundry.connectors.http import Unavailable
from refundry.connectors.shopify.api import Connection, N, Node, ShopifyApi, quoted
from refundry.connectors.shopify.records import (
    Movements,
    Named,
    ShopifyOrder,
    Transaction,
    note_for,
)
from refundry.contracts.base import ORDER_NUMBER
from refundry.contracts.money import Money
from refundry.contracts.orders import Refund
from refundry.contracts.reconciliation import Period, ReportedRefund
from refundry.runtime.backend_settings import OrderTags, ShopifyBackend
from refundry.runtime.settings import Settings

_HISTORY = timedelta(days=92)
# A search that matches more than this has ignored its filter.
_MOST_PAGES_SEARCHED = 10
# These errors have no code. Any other, a clash of keys included, leaves the result unknown.
_CERTAIN_REFUSAL = re.compile(
    r"greater than (the )?net payment|cannot be refunded|not refundable", re.IGNORECASE
)


class UserError(Node):
    message: str


class _Made(Node):
    transactions: Connection[Transaction]


class _RefundPayload(Node):
    refund: _Made | None
    user_errors: tuple[UserError, ...]


class _Scope(Node):
    handle: str


class _Installation(Node):
    access_scopes: tuple[_Scope, ...]


class ShopifyShop(Backend):
    def __init__(self, api: ShopifyApi, tags: OrderTags) -> None:
        self._api, self._tags = api, tags

    @classmethod
    async def open(
        cls, settings: Settings, shop: str, access: Access, resources: AsyncExitStack
    ) -> Self:
        backend = settings.shops[shop].backend
        assert isinstance(backend, ShopifyBackend)
        return cls(await ShopifyApi.open(settings, shop, access, resources), backend.tags)

    async def order(self, number: str, *, with_history: bool = False) -> OrderFile | None:
        found = await self._read(number)
        if found is None:
            if "read_all_orders" not in await self.scopes():
                raise Inconclusive("orders over 60 days old are hidden from us", "out_of_reach")
            return None
        return OrderFile(
            found.as_order(found.name, self._tags),
            found.email,
            await self._other_refunds(found) if with_history else (),
            live=any(not transaction.test for transaction in found.transactions),
        )

    async def refund(self, order: str, payment_id: str, amount: Money, key: str) -> Refund:
        found = await self._read(order)
        paid = (
            next((t for t in found.transactions if t.number == payment_id), None) if found else None
        )
        if found is None or paid is None:
            raise Unavailable("Shopify no longer shows the payment")
        # Without a transaction, Shopify would record a refund and move no money.
        transaction = {
            "orderId": found.id,
            "parentId": paid.id,
            "gateway": paid.gateway,
            "kind": "REFUND",
            "amount": str(amount.major),
        }
        asked = {
            "orderId": found.id,
            "currency": amount.currency,
            "note": note_for(key),
            "notify": False,
            "allowOverRefunding": False,
            "transactions": [transaction],
        }
        result = await self._api.demand("Refund", _RefundPayload, input=asked, key=key)
        if result.refund and len(result.refund.transactions.nodes) == 1:
            return result.refund.transactions.nodes[0].as_refund(key)
        errors = result.user_errors
        if errors and all(_CERTAIN_REFUSAL.search(error.message) for error in errors):
            raise Declined
        raise Unavailable("Shopify did not say for certain what became of the refund")

    async def refunds_in(self, period: Period) -> AsyncIterator[list[ReportedRefund]]:
        search = _changed_since(period.start)
        async for page in self._api.pages("ListMovements", Movements, search=search):
            yield [
                as_reported(refund, order.name if re.fullmatch(ORDER_NUMBER, order.name) else None)
                for order in page
                for refund in order.money_back()
                if period.start <= refund.at < period.end
            ]

    async def scopes(self) -> set[str]:
        installation = await self._api.demand("Scopes", _Installation)
        return {scope.handle for scope in installation.access_scopes}

    async def _read(self, number: str) -> ShopifyOrder | None:
        named = await self._search("FindOrder", Named, f"name:{quoted(number)}")
        exact = {order.id for order in named if order.name.upper() == number.upper()}
        if len(exact) > 1:
            raise Inconclusive("several orders have this name")
        return await self._api.demand("ReadOrder", ShopifyOrder, id=exact.pop()) if exact else None

    async def _other_refunds(self, order: ShopifyOrder) -> tuple[Refund, ...]:
        if not order.email:
            return ()
        search = f"email:{quoted(order.email)} {_changed_since(datetime.now(UTC) - _HISTORY)}"
        return oldest_first(
            refund
            for other in await self._search("ListMovements", Movements, search)
            if other.id != order.id and (other.email or "").lower() == order.email.lower()
            for refund in other.money_back()
        )

    async def _search(self, operation: str, model: type[N], search: str) -> list[N]:
        pages = []
        async for page in self._api.pages(operation, model, search=search):
            pages.append(page)
            if len(pages) > _MOST_PAGES_SEARCHED:
                raise Inconclusive("the search matched too many orders")
        return [order for page in pages for order in page]


def _changed_since(moment: datetime) -> str:
    return f"updated_at:>='{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}'"
