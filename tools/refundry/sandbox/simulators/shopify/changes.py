"""Cancels, readdresses and replaces orders at a simulated store. Sent twice, each happens twice."""

from collections import Counter
from datetime import UTC, datetime
from typing import Any

from refundry.sandbox.simulators.shop_documents import ActionInput, AddressDocument
from refundry.sandbox.simulators.shopify.graph import Json, connection
from refundry.sandbox.simulators.shopify.order_view import OrderView
from refundry.sandbox.simulators.shopify.orders import (
    StoreOrders,
    UserError,
    as_lines,
    mutation,
    reference_in,
)
from refundry.sandbox.simulators.shopify.scalars import gid, number_of, stamp


class ChangeResolvers:
    """Resolves the mutations that cancel, readdress, replace or mark an order."""

    def __init__(self, store: StoreOrders) -> None:
        self._store = store
        self._drafts: list[Json] = []

    def fields(self) -> Json:
        return {
            "orderCancel": mutation(self._cancel),
            "orderUpdate": mutation(lambda **given: self._update(given["input"])),
            "metafieldsSet": mutation(self._set_metafields),
            "metafieldsDelete": mutation(self._delete_metafields),
            "draftOrderCreate": mutation(lambda **given: self._draft(given["input"])),
            "draftOrderComplete": mutation(lambda **g: self._complete(g["id"]), "draftOrder"),
            "draftOrders": lambda first, query, **_: connection(
                [draft for draft in self._drafts if any(tag in query for tag in draft["tags"])],
                first,
            ),
        }

    def _cancel(self, **given: Any) -> None:
        if given["refundMethod"]["originalPaymentMethodsRefund"] or not given["restock"]:
            raise UserError("Not simulated")
        asked = ActionInput(action="cancel_order", reference=reference_in(given["staffNote"]))
        self._store.attempt(self._store.view(given["orderId"]).order, asked)

    def _update(self, given: Json) -> None:
        new = given["shippingAddress"]
        if not new.get("lastName"):
            raise UserError("Enter a last name", field=["shippingAddress", "lastName"])
        address = AddressDocument(
            line1=new["address1"],
            line2=new["address2"],
            city=new["city"],
            region=new["provinceCode"] or "",
            postcode=new["zip"],
            country=new["countryCode"],
        )
        asked = ActionInput(action="change_address", reference="none", address=address)
        self._store.attempt(self._store.view(given["id"]).order, asked)

    def _set_metafields(self, metafields: list[Json]) -> None:
        (given,) = metafields
        kept = self._store.view(given["ownerId"]).kept.metafields
        name = given["namespace"], given["key"]
        # A null digest asks that the metafield does not exist yet.
        if "compareDigest" in given and name in kept:
            raise UserError("The resource has been updated since it was loaded.", "STALE_OBJECT")
        kept[name] = given["value"]

    def _delete_metafields(self, metafields: list[Json]) -> None:
        for given in metafields:
            kept = self._store.view(given["ownerId"]).kept.metafields
            kept.pop((given["namespace"], given["key"]), None)

    def _draft(self, given: Json) -> Json:
        draft = given | {
            "id": gid("DraftOrder", str(len(self._drafts))),
            "createdAt": stamp(datetime.now(UTC)),
            "order": None,
        }
        self._drafts.append(draft)
        return {"draftOrder": draft}

    def _complete(self, draft_id: str) -> Json:
        draft = next((one for one in self._drafts if one["id"] == draft_id), None)
        if draft is None:
            raise UserError("Draft order does not exist", field=["id"])
        order = self._store.order_store.orders[draft["note"].removeprefix("Replaces ").upper()]
        lines = as_lines(_units_copied(self._store.view_of(order), draft["lineItems"]))
        self._store.attempt(order, ActionInput(action="reship", reference="none", lines=lines))
        draft["order"] = {"id": gid("Order", f"9{len(self._drafts)}"), "name": "#9"}
        return {"draftOrder": draft}


def _units_copied(view: OrderView, drafted: list[Json]) -> Counter[str]:
    """Finds the lines that sold a draft's variants."""
    sold = {x.product.bought.id: x.id for x in reversed(view.goods.values()) if x.product}
    units = Counter[str]()
    for line in drafted:
        units[sold[number_of(line["variantId"])]] += line["quantity"]
    return units
