"""Returns at a simulated store. None of the mutations takes a key: sent twice, it happens twice."""

from collections import Counter
from dataclasses import replace
from typing import Any

from refundry.sandbox.simulators.shop_documents import ActionInput
from refundry.sandbox.simulators.shopify.graph import Json, connection
from refundry.sandbox.simulators.shopify.order_edits import discounted, variant_in
from refundry.sandbox.simulators.shopify.order_view import OrderView, SimulatedReturn
from refundry.sandbox.simulators.shopify.orders import (
    StoreOrders,
    UserError,
    as_lines,
    mutation,
    reference_in,
)
from refundry.sandbox.simulators.shopify.refunds import AskedRefund, pay
from refundry.sandbox.simulators.shopify.return_objects import (
    processable,
    return_object,
    returnable_objects,
    units_named,
)
from refundry.sandbox.simulators.shopify.scalars import bag, gid, last_part, number_of

_REASONS = ("unknown", "changed-my-mind", "received-the-wrong-item", "damaged-or-defective")
_WRONG_STATUS = "Return status is invalid."


class ReturnResolvers:
    """Resolves the fields that read, open, approve, process and close returns."""

    def __init__(self, store: StoreOrders) -> None:
        self._store = store

    def fields(self) -> Json:
        return {
            "return": lambda **given: return_object(*self._find(given["id"])),
            "returnReasonDefinitions": _reasons,
            "returnableFulfillments": lambda first, after=None, **given: connection(
                returnable_objects(self._store.view(given["orderId"])), first, after
            ),
            "returnableFulfillment": self._returnable,
            "returnCalculate": lambda **given: self._calculate(given["input"]),
            "returnCreate": mutation(lambda **given: self._create(given["returnInput"])),
            "returnApproveRequest": mutation(lambda **given: self._approve(given["input"]["id"])),
            "returnProcess": mutation(lambda **given: self._process(given["input"])),
            "returnClose": mutation(lambda **given: self._close(given["id"])),
        }

    def _find(self, global_id: str) -> tuple[OrderView, SimulatedReturn]:
        view = self._store.view(global_id)
        return view, next(one for one in view.returns if one.id == last_part(global_id))

    def _returnable(self, **given: str) -> Json:
        listed = returnable_objects(self._store.view(given["id"]))
        return next(one for one in listed if one["id"] == given["id"])

    def _calculate(self, given: Json) -> Json:
        view = self._store.view(given["orderId"])

        def calculated(line_id: str, with_tax: int, sign: int) -> Json:
            line = view.goods[line_id]
            tax = line.tax * with_tax // line.price if line.tax else 0
            return {
                "subtotalSet": bag(sign * view.listed(line, with_tax), view.currency),
                "totalTaxSet": bag(sign * tax, view.currency),
            }

        units = units_named(given["returnLineItems"], "fulfillmentLineItemId")
        return {
            "returnLineItems": [calculated(i, view.worth(i, n), -1) for i, n in units.items()],
            "exchangeLineItems": [
                calculated(next(iter(units)), _exchange_price(view, line), 1)
                for line in given.get("exchangeLineItems") or ()
            ],
        }

    def _create(self, given: Json) -> None:
        lines = given["returnLineItems"]
        for line in lines:
            _check_reason(line)
        view, units = (
            self._store.view(given["orderId"]),
            units_named(lines, "fulfillmentLineItemId"),
        )
        if not units or units - view.returnable:
            raise UserError("Return line item has an invalid quantity.")
        note = lines[0].get("returnReasonNote") or ""
        asked = ActionInput(
            action="open_return",
            reference=reference_in(note),
            lines=as_lines(units),
            reason=last_part(lines[0].get("returnReasonDefinitionId") or gid("Reason", "0")),
        )
        opened = SimulatedReturn(f"opened_{len(view.kept.opened)}", "OPEN", units, note)
        for line in given.get("exchangeLineItems") or ():
            variant, price = number_of(line["variantId"]), _exchange_price(view, line)
            exchange = {"action": "exchange", "variant": variant, "with_return": True}
            asked = asked.model_copy(update=exchange)
            opened = replace(opened, variant=variant, exchange_price=price)
        self._store.attempt(view.order, asked, opened.exchange_price)
        view.kept.implied = view.implied_units
        view.kept.opened.append(opened)

    def _approve(self, global_id: str) -> None:
        view, one = self._find(global_id)
        if one.status != "REQUESTED":
            raise UserError("Only returns with status REQUESTED can be approved.", "INVALID_STATE")
        asked = ActionInput(action="open_return", reference="none", lines=as_lines(one.units))
        self._store.attempt(view.order, asked)
        view.kept.statuses[one.id] = "OPEN"

    def _process(self, given: Json) -> None:
        """Processes units, whether or not they are back. The return stays open."""
        view, one = self._find(given["returnId"])
        units = units_named(given.get("returnLineItems") or [])
        if one.status != "OPEN":
            raise UserError(_WRONG_STATUS, "INVALID_STATE")
        if units - processable(view, one):
            raise UserError("Quantity cannot be processed.")
        if given.get("exchangeLineItems"):
            release = ActionInput(
                action="release_exchange",
                reference=reference_in(given.get("note")),
                lines=as_lines(one.units),
                variant=one.variant,
            )
            self._store.attempt(view.order, release)
            view.kept.released.add(one.id)
        if transfer := given.get("financialTransfer"):
            pay(self._store, view, _refund_in(given, transfer["issueRefund"], one.id, units))
        view.kept.processed[one.id] = view.kept.processed.get(one.id, Counter()) + units

    def _close(self, global_id: str) -> None:
        view, one = self._find(global_id)
        if one.status == "REQUESTED":
            raise UserError(_WRONG_STATUS, "INVALID_STATE")
        view.kept.statuses[one.id] = "CLOSED"


def _reasons(handles: list[str], first: int) -> Json:
    known = [
        {"id": gid("ReturnReasonDefinition", h.replace("-", "_")), "handle": h, "deleted": False}
        for h in _REASONS
        if h in handles
    ]
    return connection(known, first)


def _check_reason(line: Json) -> None:
    """Refuses a line without a reason, as a live store does though the schema allows it."""
    if not (line.get("returnReason") or line.get("returnReasonDefinitionId")):
        raise UserError(
            "Return line items Either return reason or return reason definition must be provided",
            "NOT_FOUND",
        )
    if line.get("returnReason") == "OTHER" and not line.get("returnReasonNote"):
        raise UserError(
            "Return line items return reason note "
            'The note is required when the return reason is "Other"',
            "BLANK",
        )


def _exchange_price(view: OrderView, line: Json) -> int:
    percent = (line.get("appliedDiscount") or {}).get("value", {}).get("percentage", 0)
    return discounted(variant_in(view, line["variantId"]).price * line["quantity"], percent)


def _refund_in(
    given: Json, refund: dict[str, Any], return_id: str, units: Counter[str]
) -> AskedRefund:
    shipping = (given.get("refundShipping") or {}).get("shippingRefundAmount")
    return AskedRefund(
        given.get("note"),
        units,
        shipping["amount"] if shipping else "0",
        given.get("refundDuties") or [],
        [(t["parentId"], t["transactionAmount"]["amount"]) for t in refund["orderTransactions"]],
        refund.get("refundMethods") or [],
        return_id,
    )
