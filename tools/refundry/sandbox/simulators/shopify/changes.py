"""The mutations that take no idempotency key: sent twice, each happens twice."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any

from refundry.sandbox.simulators.order_store import OrderStore, SimulatedOrder
from refundry.sandbox.simulators.shop_documents import ActionInput, AddressDocument, LineInput
from refundry.sandbox.simulators.shopify import objects
from refundry.sandbox.simulators.shopify.graph import Json, connection


class OrderMutations:
    """Resolves the mutations that cancel, readdress, return or replace an order."""

    def __init__(self, order_store: OrderStore) -> None:
        self.order_store = order_store
        self.drafts: list[Json] = []
        # Set by a mutation whose answer is to be lost on the way.
        self.loses_reply = False
        # While this is set, cancellations wait in it, as Shopify's own run in the background.
        self.slow_jobs: list[Callable[[], object]] | None = None

    def order(self, global_id: str) -> SimulatedOrder:
        return self.order_store.orders[bytes.fromhex(objects.number_of(global_id)).decode()]

    def fields(self) -> Json:
        return {
            "orderCancel": self._cancel,
            "orderUpdate": lambda **given: self._update(given["input"]),
            "returnCreate": lambda **given: self._open_return(given["returnInput"]),
            "draftOrderCreate": lambda **given: self._draft(given["input"]),
            "draftOrderComplete": lambda **given: self._complete(given["id"]),
            "draftOrders": lambda first, query, **_: connection(
                [draft for draft in self.drafts if any(tag in query for tag in draft["tags"])],
                first,
            ),
            "returnableFulfillments": self._returnable,
        }

    def attempt(self, order: SimulatedOrder, asked: ActionInput) -> list[Json]:
        """Applies a change unless it is declined, and returns the user errors."""
        fault = order.next_fault(asked)
        # Shopify saves a new address even after the parcel has left.
        if fault == "decline" or not (order.can_apply(asked) or asked.address):
            return [{"message": "This cannot be done"}]
        self.loses_reply = fault == "lose_reply"
        if asked.action == "cancel_order" and self.slow_jobs is not None:
            self.slow_jobs.append(partial(self.order_store.apply_action, order, asked))
        else:
            self.order_store.apply_action(order, asked)
        return []

    def _cancel(self, **given: Any) -> Json:
        if given["refundMethod"]["originalPaymentMethodsRefund"] or not given["restock"]:
            return {"orderCancelUserErrors": [{"message": "Not simulated"}]}
        reference = given["staffNote"].removeprefix("Refundry ")
        asked = ActionInput(action="cancel_order", reference=reference)
        return {"orderCancelUserErrors": self.attempt(self.order(given["orderId"]), asked)}

    def _update(self, given: Json) -> Json:
        new = given["shippingAddress"]
        if not new.get("lastName"):
            return {"userErrors": [{"message": "Enter a last name"}]}
        address = AddressDocument(
            line1=new["address1"],
            line2=new["address2"],
            city=new["city"],
            region=new["provinceCode"] or "",
            postcode=new["zip"],
            country=new["countryCode"],
        )
        asked = ActionInput(action="change_address", reference="none", address=address)
        return {"userErrors": self.attempt(self.order(given["id"]), asked)}

    def _returnable(self, first: int, **given: str) -> Json:
        lines = [
            {"quantity": line.quantity, "fulfillmentLineItem": objects.shipped_line(line)}
            for line in objects.lines_of(self.order(given["orderId"]))
        ]
        return connection([{"returnableFulfillmentLineItems": partial(connection, lines)}], first)

    def _open_return(self, given: Json) -> Json:
        lines = tuple(
            LineInput(
                id=objects.number_of(line["fulfillmentLineItemId"]), quantity=line["quantity"]
            )
            for line in given["returnLineItems"]
        )
        asked = ActionInput(action="open_return", reference="none", lines=lines)
        return {"userErrors": self.attempt(self.order(given["orderId"]), asked)}

    def _draft(self, given: Json) -> Json:
        draft = given | {
            "id": objects.gid("DraftOrder", str(len(self.drafts))),
            "createdAt": objects.stamp(datetime.now(UTC)),
            "order": None,
        }
        self.drafts.append(draft)
        return {"draftOrder": draft, "userErrors": []}

    def _complete(self, draft_id: str) -> Json:
        draft = self.drafts[int(objects.number_of(draft_id))]
        order = self.order_store.orders[draft["note"].removeprefix("Replaces ").upper()]
        lines = tuple(
            LineInput(id=objects.number_of(line["variantId"]), quantity=line["quantity"])
            for line in draft["lineItems"]
        )
        asked = ActionInput(action="reship", reference="none", lines=lines)
        errors = self.attempt(order, asked)
        if not errors:
            draft["order"] = {"id": objects.gid("Order", f"9{len(self.drafts)}"), "name": "#9"}
        return {"draftOrder": draft, "userErrors": errors}
