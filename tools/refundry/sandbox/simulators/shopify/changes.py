"""The mutations that take no idempotency key: sent twice, each happens twice."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any

from refundry.connectors.http_shop.contract import ActionRequest, LineRequest
from refundry.contracts.codes import Action
from refundry.contracts.personal_data import Address
from refundry.sandbox.simulators.books import Books, Sale
from refundry.sandbox.simulators.shopify import objects
from refundry.sandbox.simulators.shopify.graph import Json, connection


class Changes:
    def __init__(self, books: Books) -> None:
        self.books = books
        self.drafts: list[Json] = []
        # Set by a mutation whose answer is to be lost on the way.
        self.loses_reply = False
        # While this is set, cancellations wait in it, as Shopify's own run in the background.
        self.slow_jobs: list[Callable[[], object]] | None = None

    def sale(self, global_id: str) -> Sale:
        return self.books.sales[bytes.fromhex(objects.number_of(global_id)).decode()]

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

    def attempt(self, sale: Sale, asked: ActionRequest) -> list[Json]:
        """Returns the user errors."""
        habit = sale.next_habit(asked)
        # Shopify saves a new address even after the parcel has left.
        if habit == "decline" or not (sale.can_do(asked) or asked.address):
            return [{"message": "This cannot be done"}]
        self.loses_reply = habit == "lose_reply"
        if asked.action is Action.CANCEL_ORDER and self.slow_jobs is not None:
            self.slow_jobs.append(partial(self.books.do, sale, asked))
        else:
            self.books.do(sale, asked)
        return []

    def _cancel(self, **given: Any) -> Json:
        if given["refundMethod"]["originalPaymentMethodsRefund"] or not given["restock"]:
            return {"orderCancelUserErrors": [{"message": "Not simulated"}]}
        reference = given["staffNote"].removeprefix("Refundry ")
        asked = ActionRequest(action=Action.CANCEL_ORDER, reference=reference)
        return {"orderCancelUserErrors": self.attempt(self.sale(given["orderId"]), asked)}

    def _update(self, given: Json) -> Json:
        new = given["shippingAddress"]
        if not new.get("lastName"):
            return {"userErrors": [{"message": "Enter a last name"}]}
        address = Address(
            line1=new["address1"],
            line2=new["address2"],
            city=new["city"],
            region=new["provinceCode"] or "",
            postcode=new["zip"],
            country=new["countryCode"],
        )
        asked = ActionRequest(action=Action.CHANGE_ADDRESS, reference="none", address=address)
        return {"userErrors": self.attempt(self.sale(given["id"]), asked)}

    def _returnable(self, first: int, **given: str) -> Json:
        lines = [
            {"quantity": line.quantity, "fulfillmentLineItem": objects.shipped_line(line)}
            for line in objects.lines_of(self.sale(given["orderId"]))
        ]
        return connection([{"returnableFulfillmentLineItems": partial(connection, lines)}], first)

    def _open_return(self, given: Json) -> Json:
        lines = tuple(
            LineRequest(
                id=objects.number_of(line["fulfillmentLineItemId"]), quantity=line["quantity"]
            )
            for line in given["returnLineItems"]
        )
        asked = ActionRequest(action=Action.OPEN_RETURN, reference="none", lines=lines)
        return {"userErrors": self.attempt(self.sale(given["orderId"]), asked)}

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
        sale = self.books.sales[draft["note"].removeprefix("Replaces ").upper()]
        lines = tuple(
            LineRequest(id=objects.number_of(line["variantId"]), quantity=line["quantity"])
            for line in draft["lineItems"]
        )
        asked = ActionRequest(action=Action.RESHIP, reference="none", lines=lines)
        errors = self.attempt(sale, asked)
        if not errors:
            draft["order"] = {"id": objects.gid("Order", f"9{len(self.drafts)}"), "name": "#9"}
        return {"draftOrder": draft, "userErrors": errors}
