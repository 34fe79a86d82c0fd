"""Reads and changes orders at Shopify."""

import re
from datetime import UTC, datetime, timedelta

from pydantic import AwareDatetime, Field

from refundry.connectors.shopify import order_changes
from refundry.connectors.shopify.api import Connection, ShopifyApi, quoted
from refundry.connectors.shopify.basics import MoneyBag, Named
from refundry.connectors.shopify.gateway import create_refund
from refundry.connectors.shopify.lines import Returns
from refundry.connectors.shopify.orders import (
    changed_since,
    find_order,
    granted_scopes,
    require_order,
    search_orders,
)
from refundry.connectors.shopify.records import OrderTransactions, ShopifyOrder, note_for
from refundry.contracts.base import ORDER_NUMBER
from refundry.contracts.codes import Action
from refundry.contracts.orders import OrderChangeMade, RecentOrder, Refund, RefundStatus
from refundry.contracts.personal_data import Recipient, sanitize_text
from refundry.ports.commerce import (
    Commerce,
    OrderChangeRequest,
    OrderDetails,
    changes_order,
    newest_few,
    oldest_first,
)
from refundry.ports.errors import Declined, Inconclusive, Unavailable
from refundry.ports.support import supports
from refundry.runtime.config.backend_settings import OrderTags

_HISTORY = timedelta(days=92)


class _Recent(Named):
    email: str | None = Field(repr=False)
    created_at: AwareDatetime
    total_price_set: MoneyBag


class ShopifyCommerce(Commerce):
    """The orders of a Shopify shop.

    Only store credit takes an idempotency key. Every change counts as made once it is read back.
    """

    def __init__(self, api: ShopifyApi, tags: OrderTags) -> None:
        self._api, self._tags = api, tags

    @supports(Action.TRACK_ORDER, Action.REFUND_STATUS)
    async def order(self, number: str, *, with_history: bool = False) -> OrderDetails | None:
        found = await find_order(self._api, number)
        if found is None:
            if "read_all_orders" not in await granted_scopes(self._api):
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

    async def recent_orders(self, email: str) -> tuple[RecentOrder, ...]:
        search = f"email:{quoted(email)} {changed_since(datetime.now(UTC) - _HISTORY)}"
        listed = await self._api.demand("RecentOrders", Connection[_Recent], search=search)
        return newest_few(
            RecentOrder(id=order.name, total=order.total_price_set.as_money(), at=order.created_at)
            for order in listed.nodes
            if (order.email or "").lower() == email.lower()
            and re.fullmatch(ORDER_NUMBER, order.name)
        )

    async def recipient(self, number: str) -> Recipient | None:
        return await order_changes.sent_to(self._api, await require_order(self._api, number))

    async def changed_orders(self, since: datetime) -> set[str]:
        if "read_all_orders" not in await granted_scopes(self._api):
            raise Inconclusive("orders over 60 days old are hidden from us", "out_of_reach")
        # Shopify does not say that receiving goods updates the order, so those are asked for too.
        return {
            order.name
            for search in (changed_since(since), "return_status:inspection_complete")
            async for page in self._api.pages("ListOrderNames", Named, search=search)
            for order in page
        }

    async def _other_refunds(self, order: ShopifyOrder) -> tuple[Refund, ...]:
        if not order.email:
            return ()
        search = f"email:{quoted(order.email)} {changed_since(datetime.now(UTC) - _HISTORY)}"
        return oldest_first(
            refund
            for other in await search_orders(self._api, "ListMovements", OrderTransactions, search)
            if other.id != order.id and (other.email or "").lower() == order.email.lower()
            for refund in other.money_back()
        )

    async def _find_by_key(self, request: OrderChangeRequest) -> OrderChangeMade | None:
        changes = (await self._order(request)).changes()
        return next((made for made in changes if made.key == request.key), None)

    @changes_order(Action.CANCEL_ORDER, takes_key=False, find=_find_by_key)
    async def _cancel(self, request: OrderChangeRequest) -> OrderChangeMade:
        order = await self._order(request)
        await order_changes.mutate(self._api, "Cancel", id=order.id, note=note_for(request.key))
        return _shown(await self._find_by_key(request))

    @changes_order(Action.CREDIT, takes_key=True, find=_find_by_key)
    async def _grant_credit(self, request: OrderChangeRequest) -> OrderChangeMade:
        """Refunds as store credit, which unlike a plain credit is keyed and tied to the order."""
        amount, expires_at = request.change.credit, request.change.expires_at
        assert amount is not None
        credit = {
            "amount": {"amount": str(amount.major), "currencyCode": amount.currency},
            "expiresAt": expires_at and expires_at.isoformat(),
        }
        order, methods = await self._order(request), [{"storeCreditRefund": credit}]
        made = await create_refund(self._api, order, amount, request.key, refundMethods=methods)
        if made.status is RefundStatus.FAILED:
            raise Declined
        return _shown(await self._find_by_key(request))

    async def _find_address(self, request: OrderChangeRequest) -> OrderChangeMade | None:
        order = await self._order(request)
        if request.address and await order_changes.has_address(self._api, order, request.address):
            return _made(request, order.number)
        return None

    @changes_order(Action.CHANGE_ADDRESS, takes_key=False, find=_find_address)
    async def _change_address(self, request: OrderChangeRequest) -> OrderChangeMade:
        if request.address is None:
            raise Declined
        await order_changes.change_address(self._api, await self._order(request), request.address)
        return _shown(await self._find_address(request))

    async def _find_replacement(self, request: OrderChangeRequest) -> OrderChangeMade | None:
        number = await order_changes.replacement_sent(self._api, request.key)
        return _made(request, number) if number else None

    @changes_order(Action.RESHIP, takes_key=False, find=_find_replacement)
    async def _reship(self, request: OrderChangeRequest) -> OrderChangeMade:
        await order_changes.send_replacement(self._api, await self._order(request), request.key)
        return _shown(await self._find_replacement(request))

    async def _find_return(self, request: OrderChangeRequest) -> OrderChangeMade | None:
        order = await self._order(request)
        return _made(request, order.number) if order.return_status == "IN_PROGRESS" else None

    @changes_order(Action.OPEN_RETURN, takes_key=False, find=_find_return)
    async def _open_return(self, request: OrderChangeRequest) -> OrderChangeMade:
        await order_changes.open_return(self._api, await self._order(request), request.lines)
        return _shown(await self._find_return(request))

    async def _order(self, request: OrderChangeRequest) -> ShopifyOrder:
        return await require_order(self._api, request.order)


def _made(request: OrderChangeRequest, shown_as: str) -> OrderChangeMade:
    """Builds the record of a change for which Shopify keeps neither our key nor a time."""
    action = request.change.action
    return OrderChangeMade(id=shown_as, action=action, at=datetime.now(UTC), key=request.key)


def _shown(made: OrderChangeMade | None) -> OrderChangeMade:
    if made is None:
        raise Unavailable("Shopify has accepted it, but does not show it yet")
    return made
