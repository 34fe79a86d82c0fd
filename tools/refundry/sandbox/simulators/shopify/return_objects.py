"""Writes a simulated order's returns as Shopify's objects."""

from collections import Counter
from functools import partial
from typing import Any

from refundry.sandbox.simulators.shopify.graph import Json, connection
from refundry.sandbox.simulators.shopify.order_view import OrderView, Parcel, SimulatedReturn
from refundry.sandbox.simulators.shopify.scalars import bag, gid, last_part, stamp


def return_object(view: OrderView, one: SimulatedReturn) -> Json:
    number, count = f"{view.id}-{one.id}", one.units.total()
    lines = [
        {
            "__typename": "ReturnLineItem",
            "id": gid("ReturnLineItem", f"{number}-{line_id}"),
            "quantity": quantity,
            "processedQuantity": one.processed[line_id],
            "processableQuantity": processable(view, one)[line_id],
            "returnReasonNote": one.note,
            "fulfillmentLineItem": _shipped_line(view.id, line_id),
            "restockingFee": None,
        }
        for line_id, quantity in one.units.items()
    ]
    released = count if one.id in view.kept.released else 0
    replacement = {
        "id": gid("ExchangeLineItem", number),
        "quantity": count,
        "processedQuantity": released,
        "processableQuantity": count - released,
        "variantId": gid("ProductVariant", one.variant or ""),
    }
    expected = [
        {
            "fulfillmentLineItem": _shipped_line(view.id, line_id),
            "dispositions": [{"type": "RESTOCKED", "quantity": back}] if back else [],
        }
        for line_id, back in ((id_, one.received[id_]) for id_ in one.units)
    ]
    awaited = [] if one.status == "REQUESTED" else [{"lineItems": partial(connection, expected)}]
    return {
        "id": gid("Return", number),
        "status": one.status,
        "returnShippingFees": [{"amountSet": bag(one.fees, view.currency)}] if one.fees else [],
        "returnLineItems": partial(connection, lines),
        "exchangeLineItems": partial(connection, [replacement] if one.variant else []),
        "reverseFulfillmentOrders": partial(connection, awaited),
        "suggestedFinancialOutcome": partial(_outcome, view, one),
    }


def processable(view: OrderView, one: SimulatedReturn) -> Counter[str]:
    return (one.units - one.processed) & view.held if one.status == "OPEN" else Counter()


def return_status(view: OrderView) -> str:
    """Returns the order's summary of its returns, in which a request outranks all the rest."""
    still_open = [one for one in view.returns if one.status == "OPEN"]
    if any(one.status == "REQUESTED" for one in view.returns):
        return "RETURN_REQUESTED"
    if still_open:
        inspected = all(one.received == one.units for one in still_open)
        return "INSPECTION_COMPLETE" if inspected else "IN_PROGRESS"
    return "RETURNED" if view.returns else "NO_RETURN"


def returnable_objects(view: OrderView) -> list[Json]:
    left, listed = view.returnable.copy(), []
    for parcel in view.parcels:
        units = parcel.units & left
        left -= units
        listed += [_returnable(parcel, units)] if units else []
    return listed


def units_named(lines: list[Json], member: str = "id") -> Counter[str]:
    """Counts the units in a request, by the order's line, with which each of these ids ends."""
    units = Counter[str]()
    for line in lines:
        units[last_part(line[member])] += line["quantity"]
    return units


def _returnable(parcel: Parcel, units: Counter[str]) -> Json:
    lines = [
        {"quantity": count, "fulfillmentLineItem": _shipped_line(parcel.id, line_id)}
        for line_id, count in units.items()
    ]
    return {
        "id": gid("ReturnableFulfillment", parcel.id),
        "fulfillment": {"deliveredAt": stamp(parcel.at) if parcel.status == "delivered" else None},
        "returnableFulfillmentLineItems": partial(connection, lines),
    }


def _shipped_line(owner: str, line_id: str) -> Json:
    return {
        "id": gid("FulfillmentLineItem", f"{owner}-{line_id}"),
        "lineItem": {"id": gid("LineItem", line_id)},
    }


def _outcome(view: OrderView, one: SimulatedReturn, **given: Any) -> Json:
    """What is owed is net of the exchange and the fees."""
    units = units_named(given["returnLineItems"])
    # All of a line's units together are worth all of its price.
    owed = sum(-view.worth(line_id, -count) for line_id, count in units.items()) - one.fees
    owed -= one.exchange_price if given.get("exchangeLineItems") else 0
    kind = "RefundReturnOutcome" if owed > 0 else "InvoiceReturnOutcome"
    transfer = {"__typename": kind, "amount": bag(abs(owed), view.currency)}
    return {"financialTransfer": transfer if owed else None}
