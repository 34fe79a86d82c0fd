"""Finds, reads and refunds Shopify orders. Its search is loose, so every match is checked."""

import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta
from typing import Self

from pydantic import AwareDatetime, Field

from refundry.connectors.backend import (
    Access,
    Backend,
    Declined,
    Inconclusive,
    OrderChangeRequest,
    OrderDetails,
    as_reported,
    newest_few,
    oldest_first,
    sound_or_inconclusive,
)
from refundry.connectors.http import Unavailable
from refundry.connectors.shopify.api import Connection, N, Node, ShopifyApi, quoted, quoted_time
from refundry.connectors.shopify.basics import MoneyBag, Named, UserError
from refundry.connectors.shopify.disputes import ShopifyDisputes
from refundry.connectors.shopify.lines import MoreLines, Returns
from refundry.connectors.shopify.order_changes import ShopifyOrderChanges
from refundry.connectors.shopify.records import (
    Movements,
    ShopifyOrder,
    Transaction,
    note_for,
)
from refundry.contracts.base import ORDER_NUMBER
from refundry.contracts.codes import Action
from refundry.contracts.money import Money
from refundry.contracts.orders import OrderChangeMade, RecentOrder, Refund, RefundStatus, Units
from refundry.contracts.payouts import OrderChange
from refundry.contracts.personal_data import sanitize_text
from refundry.contracts.reconciliation import Period, ReportedRefund
from refundry.runtime.config.backend_settings import OrderTags, ShopifyBackend
from refundry.runtime.config.settings import Settings

_HISTORY = timedelta(days=92)
# A search that matches more than this has ignored its filter.
_MOST_PAGES_SEARCHED = 10
_MOST_LINES = 1000
# These errors have no code. Any other, a clash of keys included, leaves the result unknown.
_CERTAIN_REFUSAL = re.compile(
    r"greater than (the )?net payment|cannot be refunded|not refundable", re.IGNORECASE
)


class _Recent(Named):
    email: str | None = Field(repr=False)
    created_at: AwareDatetime
    total_price_set: MoneyBag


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
        self._api, self._tags, self._deeds = api, tags, ShopifyOrderChanges(api)
        self.disputes = ShopifyDisputes(api)

    @classmethod
    async def open(
        cls, settings: Settings, shop: str, access: Access, resources: AsyncExitStack
    ) -> Self:
        backend = settings.shops[shop].backend
        assert isinstance(backend, ShopifyBackend)
        return cls(await ShopifyApi.open(settings, shop, access, resources), backend.tags)

    @sound_or_inconclusive
    async def order(self, number: str, *, with_history: bool = False) -> OrderDetails | None:
        found = await self._read(number)
        if found is None:
            if "read_all_orders" not in await self.scopes():
                raise Inconclusive("orders over 60 days old are hidden from us", "out_of_reach")
            return None
        received: dict[str, int] = {}
        if found.return_status != "NO_RETURN":
            received = (await self._api.demand("ReadReturns", Returns, id=found.id)).received()
        return OrderDetails(
            found.as_order(self._tags, received),
            found.email,
            await self._other_refunds(found) if with_history else (),
            live=any(not transaction.test for transaction in found.transactions),
            line_names={item.number: sanitize_text(item.name) for item in found.line_items.nodes},
            parcels=found.parcels(),
        )

    async def refund(
        self, order: str, payment_id: str, amount: Money, key: str, lines: tuple[Units, ...] = ()
    ) -> Refund:
        found = await self._known(order)
        paid = next((t for t in found.transactions if t.number == payment_id), None)
        if paid is None:
            raise Unavailable("Shopify no longer shows the payment")
        # Without a transaction, Shopify would record a refund and move no money.
        transaction = {
            "orderId": found.id,
            "parentId": paid.id,
            "gateway": paid.gateway,
            "kind": "REFUND",
            "amount": str(amount.major),
        }
        items = {item.number: item.id for item in found.line_items.nodes}
        for_lines = [
            {
                "lineItemId": items[units.line_id],
                "quantity": units.count,
                "restockType": "NO_RESTOCK",
            }
            for units in lines
            if units.line_id in items
        ]
        return await self._create_refund(
            found, amount, key, transactions=[transaction], refundLineItems=for_lines
        )

    async def do(self, errand: OrderChangeRequest) -> OrderChangeMade:
        found, deed = await self._known(errand.order), errand.deed
        if deed.credit is None:
            await self._deeds.send(errand, found)
        else:
            # Unlike a plain credit to the customer's account, this is keyed and tied to the order.
            amount = {"amount": str(deed.credit.major), "currencyCode": deed.credit.currency}
            credit = {
                "amount": amount,
                "expiresAt": deed.expires_at and deed.expires_at.isoformat(),
            }
            methods = [{"storeCreditRefund": credit}]
            made = await self._create_refund(found, deed.credit, errand.key, refundMethods=methods)
            if made.status is RefundStatus.FAILED:
                raise Declined
        if done := await self._deeds.find(errand, await self._known(errand.order)):
            return done
        raise Unavailable("Shopify has accepted it, but does not show it yet")

    def takes_key(self, deed: OrderChange) -> bool:
        return deed.action is Action.CREDIT

    async def confirm(
        self, errand: OrderChangeRequest, file: OrderDetails
    ) -> OrderChangeMade | None:
        return await self._deeds.find(errand, await self._known(errand.order))

    async def recent_orders(self, email: str) -> tuple[RecentOrder, ...]:
        search = f"email:{quoted(email)} {_changed_since(datetime.now(UTC) - _HISTORY)}"
        listed = await self._api.demand("RecentOrders", Connection[_Recent], search=search)
        return newest_few(
            RecentOrder(id=order.name, total=order.total_price_set.as_money(), at=order.created_at)
            for order in listed.nodes
            if (order.email or "").lower() == email.lower()
            and re.fullmatch(ORDER_NUMBER, order.name)
        )

    async def _create_refund(
        self, order: ShopifyOrder, amount: Money, key: str, **how: object
    ) -> Refund:
        asked = {
            "orderId": order.id,
            "currency": amount.currency,
            "note": note_for(key),
            "notify": False,
            "allowOverRefunding": False,
            **how,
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
        if not exact:
            return None
        order = await self._api.demand("ReadOrder", ShopifyOrder, id=exact.pop())
        page, lines = order.line_items, list(order.line_items.nodes)
        while page.page_info.has_next_page:
            if len(lines) > _MOST_LINES:
                raise Inconclusive("the order has too many lines")
            after = page.page_info.end_cursor
            page = (
                await self._api.demand("MoreLines", MoreLines, id=order.id, after=after)
            ).line_items
            lines += page.nodes
        return order.model_copy(
            update={"line_items": page.model_copy(update={"nodes": tuple(lines)})}
        )

    async def _known(self, number: str) -> ShopifyOrder:
        if found := await self._read(number):
            return found
        raise Unavailable("Shopify no longer shows the order")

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
    return f"updated_at:>={quoted_time(moment)}"
