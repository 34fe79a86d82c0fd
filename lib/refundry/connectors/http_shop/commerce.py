"""Reads and changes orders through the shop contract."""

from datetime import datetime

from refundry.connectors.http_shop.api import ShopApi, order_path
from refundry.connectors.http_shop.contract import (
    ActionRequest,
    ChangedOrderPage,
    OrderList,
    ShopAction,
    ShopOrder,
)
from refundry.connectors.http_shop.records import as_change, as_order, as_refund, line_requests
from refundry.contracts.codes import Action
from refundry.contracts.money import Money
from refundry.contracts.orders import (
    OrderChangeMade,
    RecentOrder,
)
from refundry.contracts.personal_data import Recipient, sanitize_text
from refundry.ports.commerce import (
    Commerce,
    OrderChangeRequest,
    OrderDetails,
    changes_order,
    newest_few,
    oldest_first,
)
from refundry.ports.errors import Unavailable
from refundry.ports.support import supports


class HttpCommerce(Commerce):
    """The orders of a shop that implements the contract."""

    def __init__(self, api: ShopApi) -> None:
        self._api = api

    @supports(Action.TRACK_ORDER, Action.REFUND_STATUS)
    async def order(self, number: str, *, with_history: bool = False) -> OrderDetails | None:
        answer = await self._api.get(order_path(number))
        if answer.status == 404 and answer.error_code == "order_not_found":
            return None
        found = answer.parse(ShopOrder)
        if found.id.upper() != number.upper():
            raise Unavailable("the shop answered with another order than was asked for")
        return OrderDetails(
            as_order(found),
            found.email,
            oldest_first(map(as_refund, found.customer_refunds)),
            line_names={line.id: sanitize_text(line.name) for line in found.lines},
            parcels=found.parcels,
        )

    async def recent_orders(self, email: str) -> tuple[RecentOrder, ...]:
        answer = await self._api.get("/orders", {"email": email})
        return newest_few(
            RecentOrder(id=o.id, total=Money(minor=o.total, currency=o.currency), at=o.created_at)
            for o in answer.parse(OrderList).orders
            if o.email.strip().lower() == email.strip().lower()
        )

    async def recipient(self, number: str) -> Recipient | None:
        return (await self._api.get(order_path(number))).parse(ShopOrder).shipping_address

    async def changed_orders(self, since: datetime) -> set[str]:
        pages = self._api.pages("/order-changes", {"since": since.isoformat()}, ChangedOrderPage)
        return {number async for page in pages for number in page.orders}

    @changes_order(
        Action.OPEN_RETURN,
        Action.CHANGE_ADDRESS,
        Action.REDO,
        Action.CREDIT,
        Action.RESHIP,
        Action.CANCEL_ORDER,
        Action.CANCEL_ITEMS,
        Action.EXCHANGE,
        Action.RELEASE_EXCHANGE,
        takes_key=True,
    )
    async def _post_action(self, request: OrderChangeRequest) -> OrderChangeMade:
        credit = request.change.credit
        document = ActionRequest(
            action=request.change.action,
            reference=request.key,
            lines=line_requests(request.lines),
            address=request.address,
            amount=credit.minor if credit else None,
            currency=credit.currency if credit else None,
            expires_at=request.change.expires_at,
        )
        answer = await self._api.post(f"{order_path(request.order)}/actions", document)
        return as_change(answer.parse(ShopAction))
