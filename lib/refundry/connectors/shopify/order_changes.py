"""Changes an order's address at Shopify, and sends replacements for its goods."""

from pydantic import AwareDatetime, Field, ValidationError

from refundry.connectors.shopify.api import Connection, Node, ShopifyApi, quoted
from refundry.connectors.shopify.basics import MOST_INPUTS, Identified, Named, Result, mutate
from refundry.connectors.shopify.lines import counts_of, units_of
from refundry.connectors.shopify.records import ShopifyOrder
from refundry.contracts.orders import Units
from refundry.contracts.personal_data import Address, Recipient
from refundry.ports.errors import Declined, Unavailable


class _Draft(Identified):
    tags: tuple[str, ...]
    created_at: AwareDatetime
    order: Named | None


class _Drafted(Result):
    draft_order: _Draft | None


class _Recipient(Node):
    customer: Identified | None
    shipping_address: dict[str, str | None] | None = Field(repr=False)

    @property
    def address(self) -> dict[str, str | None]:
        """As Shopify takes an address, which is not quite how it gives one."""
        given = self.shipping_address or {}
        return {name.removesuffix("V2"): value for name, value in given.items()}


async def sent_to(api: ShopifyApi, order: ShopifyOrder) -> Recipient | None:
    """Returns whom the order was sent to, or None if it has no whole address."""
    shown = {part: value or "" for part, value in (await _recipient(api, order)).address.items()}
    try:
        return Recipient(
            name=f"{shown['firstName']} {shown['lastName']}",
            phone=shown["phone"],
            line1=shown["address1"],
            line2=shown["address2"],
            city=shown["city"],
            region=shown["provinceCode"],
            postcode=shown["zip"],
            country=shown["countryCode"],
        )
    except (KeyError, ValidationError):
        return None


async def has_address(api: ShopifyApi, order: ShopifyOrder, address: Address) -> bool:
    """Says whether the order is going to this address."""
    shown, wanted = (await _recipient(api, order)).address, _address_input(address).items()
    # Shopify tidies letter case and spacing, and may add a province of its own.
    return all(_plain(shown.get(part)) == _plain(value) for part, value in wanted if value)


async def replacement_sent(api: ShopifyApi, key: str) -> str | None:
    """Returns the id of the replacement order that was made under this key, if there is one."""
    draft = await _replacement(api, key)
    return draft.order.number if draft and draft.order else None


async def change_address(api: ShopifyApi, order: ShopifyOrder, address: Address) -> None:
    """Changes an order's shipping address."""
    # The whole address is overwritten, so the recipient's name is sent again.
    whole = (await _recipient(api, order)).address | _address_input(address)
    await mutate(api, "ChangeAddress", input={"id": order.id, "shippingAddress": whole})


def units_to_replace(order: ShopifyOrder, lines: tuple[Units, ...]) -> tuple[Units, ...]:
    """Returns the units that a replacement holds. No lines means all that the order still has."""
    goods = (item for item in order.items().values() if not item.is_gift_card)
    return lines or units_of((item.number, item.refundable_quantity) for item in goods)


async def send_replacement(
    api: ShopifyApi, order: ShopifyOrder, key: str, lines: tuple[Units, ...]
) -> None:
    """Drafts a free order of these units, tagged with the key, and completes the draft."""
    recipient, items = await _recipient(api, order), order.items()
    counts = counts_of(units_to_replace(order, lines))
    sent = [
        {"variantId": item.variant.id, "quantity": count}
        for id_, count in counts.items()
        if (item := items.get(id_)) and item.variant and not item.is_gift_card
    ]
    if not (recipient.address and 0 < len(sent) == len(counts) <= MOST_INPUTS):
        raise Declined
    draft = {
        "email": order.email,
        "purchasingEntity": {"customerId": recipient.customer.id} if recipient.customer else None,
        "shippingAddress": recipient.address,
        "lineItems": sent,
        "appliedDiscount": {"title": "Replacement", "value": 100, "valueType": "PERCENTAGE"},
        "note": f"Replaces {order.name}",
        "tags": [_tag(key)],
    }
    try:
        drafted = await api.demand("DraftReplacement", _Drafted, input=draft)
    except Unavailable:
        # A draft sends nothing by itself, so one whose answer was lost can be picked up.
        drafted = _Drafted.model_construct(draft_order=await _replacement(api, key))
        if drafted.draft_order is None:
            raise
    if drafted.draft_order is None:
        raise Declined
    await mutate(api, "SendReplacement", id=drafted.draft_order.id)


async def _recipient(api: ShopifyApi, order: ShopifyOrder) -> _Recipient:
    return await api.demand("ReadRecipient", _Recipient, id=order.id)


async def _replacement(api: ShopifyApi, key: str) -> _Draft | None:
    search = f"tag:{quoted(_tag(key))}"
    drafts = await api.demand("FindReplacement", Connection[_Draft], search=search)
    return next((draft for draft in drafts.nodes if _tag(key) in draft.tags), None)


def _tag(key: str) -> str:
    return key.replace(".", "-")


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
