"""The changes that take no idempotency key. Each is sent once, and believed once read back."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

from pydantic import AwareDatetime, Field

from refundry.connectors.backend import Declined, OrderChangeRequest
from refundry.connectors.http import Unavailable
from refundry.connectors.shopify.api import Connection, Node, ShopifyApi, quoted
from refundry.connectors.shopify.basics import Identified, Named, UserError
from refundry.connectors.shopify.lines import ShippedLine
from refundry.connectors.shopify.records import ShopifyOrder, note_for
from refundry.contracts.codes import Action
from refundry.contracts.orders import OrderChangeMade
from refundry.contracts.personal_data import Address


class _Result(Node):
    user_errors: tuple[UserError, ...] = ()
    order_cancel_user_errors: tuple[UserError, ...] = ()


class _Draft(Identified):
    tags: tuple[str, ...]
    created_at: AwareDatetime
    order: Named | None


class _Drafted(_Result):
    draft_order: _Draft | None


class _Recipient(Node):
    customer: Identified | None
    shipping_address: dict[str, str | None] | None = Field(repr=False)

    @property
    def address(self) -> dict[str, str | None]:
        """As Shopify takes an address, which is not quite how it gives one."""
        given = self.shipping_address or {}
        return {name.removesuffix("V2"): value for name, value in given.items()}


class _ReturnableLine(Node):
    quantity: int
    fulfillment_line_item: ShippedLine


class _Returnable(Node):
    returnable_fulfillment_line_items: Connection[_ReturnableLine]


class ShopifyOrderChanges:
    def __init__(self, api: ShopifyApi) -> None:
        self._api = api

    async def send(self, errand: OrderChangeRequest, order: ShopifyOrder) -> None:
        senders: dict[Action, Callable[[OrderChangeRequest, ShopifyOrder], Awaitable[_Result]]] = {
            Action.CANCEL_ORDER: self._cancel,
            Action.CHANGE_ADDRESS: self._change_address,
            Action.RESHIP: self._reship,
            Action.OPEN_RETURN: self._open_return,
        }
        result = await senders[errand.deed.action](errand, order)
        if result.user_errors or result.order_cancel_user_errors:
            raise Declined

    async def find(self, errand: OrderChangeRequest, order: ShopifyOrder) -> OrderChangeMade | None:
        action, name = errand.deed.action, None
        if action is Action.CHANGE_ADDRESS and errand.address:
            shown = (await self._recipient(order)).address
            wanted = _address_input(errand.address).items()
            # Shopify tidies letter case and spacing, and may add a province of its own.
            same = all(_plain(shown.get(part)) == _plain(value) for part, value in wanted if value)
            name = order.number if same else None
        elif action is Action.RESHIP:
            draft = await self._replacement(errand)
            name = draft.order.number if draft and draft.order else None
        elif action is Action.OPEN_RETURN and order.return_status == "IN_PROGRESS":
            name = order.number
        if name is None:
            return next((deed for deed in order.deeds() if deed.key == errand.key), None)
        return OrderChangeMade(id=name, action=action, at=datetime.now(UTC), key=errand.key)

    async def _cancel(self, errand: OrderChangeRequest, order: ShopifyOrder) -> _Result:
        return await self._api.demand("Cancel", _Result, id=order.id, note=note_for(errand.key))

    async def _change_address(self, errand: OrderChangeRequest, order: ShopifyOrder) -> _Result:
        if errand.address is None:
            raise Declined
        # The whole address is overwritten, so the recipient's name is sent again.
        address = (await self._recipient(order)).address | _address_input(errand.address)
        changes = {"id": order.id, "shippingAddress": address}
        return await self._api.demand("ChangeAddress", _Result, input=changes)

    async def _reship(self, errand: OrderChangeRequest, order: ShopifyOrder) -> _Result:
        recipient = await self._recipient(order)
        items = [
            item
            for item in order.line_items.nodes
            if item.refundable_quantity and not item.is_gift_card
        ]
        if not (recipient.address and items and all(item.variant for item in items)):
            raise Declined
        draft = {
            "email": order.email,
            "purchasingEntity": {"customerId": recipient.customer.id}
            if recipient.customer
            else None,
            "shippingAddress": recipient.address,
            "lineItems": [
                {"variantId": item.variant.id, "quantity": item.refundable_quantity}
                for item in items
                if item.variant
            ],
            "appliedDiscount": {"title": "Replacement", "value": 100, "valueType": "PERCENTAGE"},
            "note": f"Replaces {order.name}",
            "tags": [_tag(errand)],
        }
        try:
            drafted = await self._api.demand("DraftReplacement", _Drafted, input=draft)
        except Unavailable:
            # A draft sends nothing by itself, so one whose answer was lost can be picked up.
            drafted = _Drafted.model_construct(draft_order=await self._replacement(errand))
            if drafted.draft_order is None:
                raise
        if drafted.draft_order is None:
            raise Declined
        return await self._api.demand("SendReplacement", _Drafted, id=drafted.draft_order.id)

    async def _open_return(self, errand: OrderChangeRequest, order: ShopifyOrder) -> _Result:
        wanted = {units.line_id: units.count for units in errand.lines}
        lines = []
        for shipment in (
            await self._api.demand("Returnable", Connection[_Returnable], id=order.id)
        ).nodes:
            for line in shipment.returnable_fulfillment_line_items.nodes:
                shipped = line.fulfillment_line_item
                if count := min(line.quantity, wanted.get(shipped.line_item.number, 0)):
                    wanted[shipped.line_item.number] -= count
                    lines.append({"fulfillmentLineItemId": shipped.id, "quantity": count})
        if any(wanted.values()):
            raise Declined
        opened = {"orderId": order.id, "returnLineItems": lines}
        return await self._api.demand("OpenReturn", _Result, input=opened)

    async def _recipient(self, order: ShopifyOrder) -> _Recipient:
        return await self._api.demand("ReadRecipient", _Recipient, id=order.id)

    async def _replacement(self, errand: OrderChangeRequest) -> _Draft | None:
        search = f"tag:{quoted(_tag(errand))}"
        drafts = await self._api.demand("FindReplacement", Connection[_Draft], search=search)
        return next((draft for draft in drafts.nodes if _tag(errand) in draft.tags), None)


def _tag(errand: OrderChangeRequest) -> str:
    return errand.key.replace(".", "-")


def _address_input(address: Address) -> dict[str, str | None]:
    return {
        "address1": address.line1,
        "address2": address.line2,
        "city": address.city,
        "provinceCode": address.region or None,
        "zip": address.postcode,
        "countryCode": address.country,
    }


def _plain(text: str | None) -> str:
    return "".join(filter(str.isalnum, text or "")).casefold()
