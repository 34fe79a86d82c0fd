"""Changes an order's address at Shopify, and sends replacements for its goods."""

from pydantic import AwareDatetime, Field, ValidationError

from refundry.connectors.shopify.api import Connection, Node, ShopifyApi, quoted
from refundry.connectors.shopify.basics import MOST_INPUTS, Identified, Named, Result, mutate
from refundry.connectors.shopify.lines import counts_of, units_of
from refundry.connectors.shopify.records import ShopifyOrder
from refundry.contracts.orders import Units
from refundry.contracts.personal_data import Address, Recipient
from refundry.ports.errors import Declined, Unavailable, before_sending, sending


class _Draft(Identified):
    tags: tuple[str, ...]
    created_at: AwareDatetime
    order: Named | None


class _Drafted(Result):
    draft_order: _Draft | None


class _Recipient(Node):
    customer: Identified | None = None
    shipping_address: dict[str, str | None] | None = Field(repr=False)

    @property
    def address(self) -> dict[str, str | None]:
        """As Shopify takes an address, which is not quite how it gives one."""
        given = self.shipping_address or {}
        return {name.removesuffix("V2"): value for name, value in given.items()}


async def sent_to(api: ShopifyApi, order: ShopifyOrder) -> Recipient | None:
    """Returns whom the order was sent to, or None if it has no whole address."""
    shown = {
        part: value or "" for part, value in (await read_recipient(api, order)).address.items()
    }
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
    shown, wanted = (await read_recipient(api, order)).address, _address_input(address).items()
    # Shopify tidies letter case and spacing, and may add a province of its own.
    return all(_plain(shown.get(part)) == _plain(value) for part, value in wanted if value)


async def replacement_sent(api: ShopifyApi, key: str) -> str | None:
    """Returns the id of the replacement order that was made under this key, if there is one."""
    draft = await _replacement(api, key)
    return draft.order.number if draft and draft.order else None


async def change_address(api: ShopifyApi, order: ShopifyOrder, address: Address) -> None:
    """Changes an order's shipping address."""
    # The whole address is overwritten, so the recipient's name is sent again.
    with before_sending():
        whole = (await read_recipient(api, order)).address | _address_input(address)
    with sending():
        await mutate(api, "ChangeAddress", input={"id": order.id, "shippingAddress": whole})


def units_to_replace(order: ShopifyOrder, lines: tuple[Units, ...]) -> tuple[Units, ...]:
    """Returns the units that a replacement holds. No lines means all that the order still has."""
    goods = (item for item in order.items().values() if not item.is_gift_card)
    return lines or units_of((item.number, item.refundable_quantity) for item in goods)


async def send_replacement(
    api: ShopifyApi, order: ShopifyOrder, key: str, lines: tuple[Units, ...]
) -> None:
    """Completes a free draft order of these units, which is tagged with the key."""
    # A draft sends nothing by itself, and an attempt that was turned away may have left one.
    with before_sending():
        draft = await _replacement(api, key) or await _draft(api, order, key, lines)
    if draft.order is None:
        with sending():
            await mutate(api, "SendReplacement", id=draft.id)


async def _draft(
    api: ShopifyApi, order: ShopifyOrder, key: str, lines: tuple[Units, ...]
) -> _Draft:
    recipient, items = await read_recipient(api, order, with_customer=True), order.items()
    counts = counts_of(units_to_replace(order, lines))
    sent = [
        {"variantId": item.variant.id, "quantity": count}
        for id_, count in counts.items()
        if (item := items.get(id_)) and item.variant and not item.is_gift_card
    ]
    if not (recipient.address and 0 < len(sent) == len(counts) <= MOST_INPUTS):
        raise Declined("the order has no address, or these units cannot be ordered again")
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
        if unanswered := await _replacement(api, key):
            return unanswered
        raise
    if drafted.draft_order is None:
        raise Declined(drafted.refusal("DraftReplacement"))
    return drafted.draft_order


async def read_recipient(
    api: ShopifyApi, order: ShopifyOrder, *, with_customer: bool = False
) -> _Recipient:
    """Reads an order's shipping address. Its customer needs a scope of its own."""
    return await api.demand("ReadRecipient", _Recipient, id=order.id, withCustomer=with_customer)


async def _replacement(api: ShopifyApi, key: str) -> _Draft | None:
    search = f"tag:{quoted(_tag(key))}"
    drafts = await api.demand("FindReplacement", Connection[_Draft], search=search)
    tagged = (draft for draft in drafts.nodes if _tag(key) in draft.tags)
    # The search lags, so a retry may have made a second draft. At most one is completed.
    return min(tagged, key=lambda draft: draft.order is None, default=None)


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
