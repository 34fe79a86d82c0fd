"""Order edits at a simulated store. Only the commit changes the order, and it moves no money."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from refundry.sandbox.simulators.products import ProductVariant
from refundry.sandbox.simulators.shop_documents import ActionInput
from refundry.sandbox.simulators.shopify.graph import Json, connection
from refundry.sandbox.simulators.shopify.order_view import OrderView
from refundry.sandbox.simulators.shopify.orders import (
    StoreOrders,
    UserError,
    as_lines,
    mutation,
    reference_in,
)
from refundry.sandbox.simulators.shopify.scalars import bag, gid, number_of


@dataclass
class _Edit:
    removed: Counter[str] = field(default_factory=Counter)
    # One variant may be added, which gets its present price.
    variant: ProductVariant | None = None
    count: int = 0
    percent: float = 0

    @property
    def price(self) -> int:
        return discounted(self.variant.price * self.count, self.percent) if self.variant else 0


class EditResolvers:
    """Resolves the mutations that begin, stage and commit an edit."""

    def __init__(self, store: StoreOrders) -> None:
        self._store = store
        self._edits: dict[str, _Edit] = {}

    def fields(self) -> Json:
        staging: dict[str, Callable[..., Json | None]] = {
            "orderEditBegin": self._begin,
            "orderEditSetQuantity": self._set_quantity,
            "orderEditAddVariant": self._add_variant,
            "orderEditAddLineItemDiscount": self._add_discount,
            "orderEditCommit": self._commit,
        }
        payload = "calculatedOrder", "calculatedLineItem"
        return {name: mutation(resolve, *payload) for name, resolve in staging.items()} | {
            "node": lambda **given: self._staged(given["id"])["calculatedOrder"]
        }

    def _begin(self, **given: str) -> Json:
        view = self._store.view(given["id"])
        if not view.is_editable:
            raise UserError("The order cannot be edited.")
        edit_id = gid("CalculatedOrder", f"{view.id}-{len(self._edits)}")
        self._edits[edit_id] = _Edit()
        return self._staged(edit_id)

    def _set_quantity(self, quantity: int = 0, **given: Any) -> Json:
        view, line_id = self._store.view(given["id"]), number_of(given["lineItemId"])
        fewer = view.held[line_id] - quantity
        is_calculated = given["lineItemId"] == gid("CalculatedLineItem", line_id)
        if not (is_calculated and 0 < fewer <= (view.held - view.sent)[line_id]):
            raise UserError("The line item cannot be edited.")
        self._edits[given["id"]].removed[line_id] = fewer
        return self._staged(given["id"])

    def _add_variant(self, quantity: int, **given: Any) -> Json:
        view, edit = self._store.view(given["id"]), self._edits[given["id"]]
        variant = variant_in(view, given["variantId"])
        bought = {line.product.bought.id for line in view.goods.values() if line.product}
        if variant.id in bought and not given.get("allowDuplicates"):
            raise UserError("The variant is already on the order.")
        edit.variant, edit.count = variant, quantity
        return self._staged(given["id"])

    def _add_discount(self, discount: Json, **given: str) -> Json:
        self._edits[given["id"]].percent = discount["percentValue"]
        return self._staged(given["id"])

    def _commit(self, **given: Any) -> None:
        view, edit = self._store.view(given["id"]), self._edits[given["id"]]
        if not edit.removed:
            raise UserError("There must be at least one change to be made.")
        asked = ActionInput(
            action="exchange" if edit.variant else "cancel_items",
            reference=reference_in(given.get("staffNote")),
            lines=as_lines(edit.removed),
            variant=edit.variant.id if edit.variant else None,
        )
        self._store.attempt(view.order, asked, edit.price)
        self._edits[given["id"]] = _Edit()

    def _staged(self, edit_id: str) -> Json:
        view, edit = self._store.view(edit_id), self._edits[edit_id]
        held = view.held - edit.removed
        gone = sum(x.price - view.worth(x.id, held[x.id]) for x in view.goods.values())
        lines = [
            {
                "id": gid("CalculatedLineItem", line_id),
                "quantity": held[line_id],
                "editableQuantity": max(0, held[line_id] - view.sent[line_id]),
            }
            for line_id in view.goods
        ]
        return {
            "calculatedOrder": {
                "__typename": "CalculatedOrder",
                "id": edit_id,
                "totalPriceSet": bag(view.record.total - gone + edit.price, view.currency),
                "lineItems": partial(connection, lines),
            },
            "calculatedLineItem": {"id": gid("CalculatedLineItem", "added")},
        }


def variant_in(view: OrderView, global_id: str) -> ProductVariant:
    """Finds a variant among the products of an order's lines."""
    products = (line.product for line in view.goods.values() if line.product)
    if found := next(filter(None, (p.variant(number_of(global_id)) for p in products)), None):
        return found
    raise UserError("The variant does not exist in the shop.", "NOT_FOUND")


def discounted(price: int, percent: float) -> int:
    return price - round(price * percent / 100)
