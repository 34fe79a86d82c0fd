"""Gives a key to the calls for which Shopify takes none.

Just before such a call, a mark is written on the order: a metafield named after the key, which
Shopify lets only one caller create. It says what the call will do, so that any reader can tell its
effect from an earlier one. Only the mark's creator sends the call.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from pydantic import AwareDatetime, Field, ValidationError

from refundry.connectors.shopify.api import Connection, Node, ShopifyApi
from refundry.connectors.shopify.basics import Identified, mutate, whole
from refundry.contracts.base import Record
from refundry.contracts.ids import our_key
from refundry.contracts.money import Money
from refundry.contracts.orders import Units
from refundry.ports.errors import Declined, Unavailable

_NAMESPACE = "refundry"


class ExpectedRefund(Record):
    """The transaction that processing a return is about to make."""

    return_id: str
    # None for store credit.
    payment_id: str | None
    amount: Money
    # The order's refund transactions until then.
    earlier: tuple[str, ...]


class Mark(Record):
    """What one call is about to do. A call that was refused leaves an empty mark."""

    at: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    refund: ExpectedRefund | None = None
    # For each return, how many units of each of its lines will then have been processed.
    processed: dict[str, dict[str, int]] = Field(default_factory=dict)
    # The customer's own requests that are approved, and whether a return is created as well.
    approved: tuple[str, ...] = ()
    creates_return: bool = False
    # How many units the order will then hold of these lines, and have had of these variants.
    held: dict[str, int] = Field(default_factory=dict)
    added: dict[str, int] = Field(default_factory=dict)
    # Written afterwards, as the replacement is an order of its own.
    reshipped: tuple[Units, ...] = ()


class _Metafield(Node):
    key: str
    value: str = Field(repr=False)


class MarkedOrder(Identified):
    """An order with the marks that Refundry has written on it."""

    metafields: Connection[_Metafield]

    def marks(self) -> dict[str, Mark]:
        """Returns each mark by its key. One that staff have spoiled counts as empty."""
        marks = {}
        for metafield in whole(self.metafields):
            if key := our_key(metafield.key.replace("-", ".")):
                try:
                    marks[key] = Mark.model_validate_json(metafield.value)
                except ValidationError:
                    marks[key] = Mark()
        return marks


@dataclass(frozen=True)
class Call:
    """A mutation that takes no key, with its mark."""

    mark: Mark
    operation: str
    variables: dict[str, Any]


async def send_once(
    api: ShopifyApi, order: MarkedOrder, key: str, prepare: Callable[[], Awaitable[Call]]
) -> None:
    """Prepares and sends a call, unless one was begun under this key. `prepare` changes nothing."""
    if key in order.marks():
        return
    try:
        call = await prepare()
    except Declined:
        # A refusal is certain only once no slower attempt can still send the call.
        await write_mark(api, order, key, Mark(), first=True)
        raise
    await write_mark(api, order, key, call.mark, first=True)
    try:
        await mutate(api, call.operation, **call.variables)
    except Declined:
        # Otherwise the same thing, done later by hand, would be taken for ours.
        with suppress(Unavailable):
            await write_mark(api, order, key, Mark())
        raise


async def write_mark(
    api: ShopifyApi, order: Identified, key: str, mark: Mark, *, first: bool = False
) -> None:
    """Writes a mark. With `first`, raises `Unavailable` if the key has one already."""
    metafield = {
        "ownerId": order.id,
        "namespace": _NAMESPACE,
        "key": key.replace(".", "-"),
        "type": "json",
        "value": mark.model_dump_json(),
        **({"compareDigest": None} if first else {}),
    }
    try:
        await mutate(api, "Mark", metafields=[metafield])
    except Declined:
        raise Unavailable("Shopify would not mark the order") from None
