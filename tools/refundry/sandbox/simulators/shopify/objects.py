"""Writes simulated orders as Shopify's objects."""

from datetime import UTC, datetime
from decimal import Decimal
from functools import partial

from refundry.contracts.money import Money
from refundry.sandbox.simulators.chargebacks import Chargeback
from refundry.sandbox.simulators.order_store import SimulatedOrder
from refundry.sandbox.simulators.shop_documents import (
    AddressDocument,
    LineDocument,
    PaymentDocument,
    RefundDocument,
)
from refundry.sandbox.simulators.shopify.graph import Json, connection

GATEWAY = "shopify_payments"

_STATUS = {"settled": "SUCCESS", "succeeded": "SUCCESS", "pending": "PENDING", "failed": "FAILURE"}
_DISPUTES = {"open": "NEEDS_RESPONSE", "won": "WON", "lost": "LOST"}
_CANCELLED = {"seller_cancelled": "INVENTORY", "customer_cancelled": "CUSTOMER"}
_TRACKING = {
    "shipped": "IN_TRANSIT",
    "lost": "IN_TRANSIT",
    "delivered": "DELIVERED",
    "unknown": "FULFILLED",
}


def gid(kind: str, number: str) -> str:
    return f"gid://shopify/{kind}/{number}"


def number_of(global_id: str) -> str:
    return global_id.split("/", 4)[4]


def stamp(moment: datetime | None) -> str | None:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if moment else None


def money(minor: int, currency: str) -> Json:
    return {"amount": str(Money(minor=minor, currency=currency).major), "currencyCode": currency}


def bag(minor: int, currency: str) -> Json:
    """Builds a `MoneyBag`. The shop's side is in dollars, whatever the customer paid in."""
    paid = money(minor, currency)
    booked = f"{Decimal(paid['amount']) * Decimal('1.1'):.2f}"
    shop_money = paid if currency == "USD" else {"amount": booked, "currencyCode": "USD"}
    return {"presentmentMoney": paid, "shopMoney": shop_money}


def updated_at(order: SimulatedOrder) -> datetime:
    paid = (payment.created_at for payment in order.record.payments)
    return max((*paid, *(r.created_at for r in order.refunds)), default=datetime.now(UTC))


def transaction(moved: PaymentDocument | RefundDocument, currency: str, *, live: bool) -> Json:
    parent = moved.payment_id if isinstance(moved, RefundDocument) else None
    return {
        "id": gid("OrderTransaction", moved.id),
        "kind": "REFUND" if parent else "SALE",
        "status": _STATUS[moved.status],
        "gateway": GATEWAY,
        "manualPaymentGateway": False,
        "test": not live,
        "createdAt": stamp(moved.created_at),
        "amountSet": bag(moved.amount, currency),
        "parentTransaction": {"id": gid("OrderTransaction", parent)} if parent else None,
        "paymentDetails": {"__typename": "CardPaymentDetails"},
    }


def refund(made: RefundDocument, *, live: bool) -> Json:
    return {
        "note": f"Refundry {made.reference}" if made.reference else "Sorry for the trouble",
        "transactions": partial(connection, [transaction(made, made.currency, live=live)]),
    }


def order_object(order: SimulatedOrder, *, live: bool) -> Json:
    record, refunds = order.current, [*order.refunds, *credits_of(order)]
    moved: list[PaymentDocument | RefundDocument] = [*record.payments, *refunds]
    cancelled = next((a for a in record.actions if a.action == "cancel_order"), None)
    returning = return_status(order) != "NO_RETURN"
    items = [_line_item(line, record.currency) for line in lines_of(order)]
    flags = {
        "technical_failure": record.technical_failure,
        "Manual_Review": record.manual_review,
        "lost": record.fulfilment == "lost",
    }
    shipments = [_shipment(order)] if record.fulfilment in _TRACKING else []
    disputes = [_DISPUTES.get(record.dispute), *map(dispute_status, order.chargebacks)]
    cancelled_at = record.fulfilled_at or updated_at(order)
    return {
        "id": gid("Order", record.id.upper().encode().hex()),
        "name": record.id,
        "email": record.email,
        "tags": [tag for tag, is_set in flags.items() if is_set],
        "cancelledAt": stamp(cancelled_at) if record.fulfilment in _CANCELLED else None,
        "cancelReason": _CANCELLED.get(record.fulfilment),
        "cancellation": {"staffNote": f"Refundry {cancelled.reference}"} if cancelled else None,
        "createdAt": stamp(min((p.created_at for p in record.payments), default=updated_at(order))),
        "customer": {"id": gid("Customer", "1")},
        "shippingAddress": _address(order),
        "taxesIncluded": False,
        "lineItems": partial(connection, items),
        "returnStatus": return_status(order),
        "returns": partial(connection, [_return(order)] if returning else []),
        "displayFulfillmentStatus": "FULFILLED" if shipments else "UNFULFILLED",
        "totalPriceSet": bag(record.total, record.currency),
        "transactions": lambda first: [
            transaction(m, record.currency, live=live) for m in moved[:first]
        ],
        "refunds": lambda first: [refund(made, live=live) for made in refunds[:first]],
        "fulfillments": lambda first: shipments[:first],
        "disputes": [{"status": status} for status in filter(None, disputes)],
    }


def return_status(order: SimulatedOrder) -> str:
    """Returns the order's summary of its returns: inspected once every unit is back."""
    lines = lines_of(order)
    if lines and all(line.returned == line.quantity for line in lines):
        return "INSPECTION_COMPLETE"
    returning = order.current.return_open or any(line.returned for line in lines)
    return "IN_PROGRESS" if returning else "NO_RETURN"


def _shipment(order: SimulatedOrder) -> Json:
    record = order.record
    delivered = record.fulfilment == "delivered"
    return {
        "status": "SUCCESS",
        "displayStatus": _TRACKING[record.fulfilment],
        "createdAt": stamp(
            record.fulfilled_at or record.payments[0].created_at
            if record.payments
            else updated_at(order)
        ),
        "trackingInfo": lambda first: [
            {"company": parcel.carrier, "number": parcel.number, "url": parcel.url}
            for parcel in record.parcels[:first]
        ],
        "deliveredAt": stamp(record.fulfilled_at) if delivered else None,
    }


def dispute_status(one: Chargeback) -> str:
    return one.status.removeprefix("warning_").upper().replace("CLOSED", "CHARGE_REFUNDED")


def lines_of(order: SimulatedOrder) -> list[LineDocument]:
    """Returns an order's line items, which shipping and fees are not."""
    whole = LineDocument(id="1", name="Goods", price=order.record.total)
    return [line for line in order.record.lines or (whole,) if line.kind == "goods"]


def credits_of(order: SimulatedOrder) -> list[RefundDocument]:
    """Returns an order's store credits, which to Shopify are refunds."""
    return [
        RefundDocument(
            **action.model_dump(include={"id", "created_at", "reference"}),
            payment_id="store_credit",
            amount=asked.amount or 0,
            currency=order.record.currency,
            status="succeeded",
        )
        for asked, action in order.done
        if asked.action == "credit"
    ]


def shipped_line(line: LineDocument) -> Json:
    return {"id": gid("FulfillmentLineItem", line.id), "lineItem": {"id": gid("LineItem", line.id)}}


def _line_item(line: LineDocument, currency: str) -> Json:
    """Builds a line item whose list price, discount and tax the connector must sum."""
    discount, tax = line.price // 5, line.price // 11
    return {
        "id": gid("LineItem", line.id),
        "name": line.name,
        "quantity": line.quantity,
        "refundableQuantity": line.quantity - line.refunded,
        "isGiftCard": False,
        "variant": {"id": gid("ProductVariant", line.id)},
        "product": {"tags": ["final_sale"] if line.final_sale else []},
        "originalTotalSet": bag(line.price + discount - tax, currency),
        "discountAllocations": [{"allocatedAmountSet": bag(discount, currency)}],
        "taxLines": [{"priceSet": bag(tax, currency)}],
    }


def _return(order: SimulatedOrder) -> Json:
    lines = [
        {
            "fulfillmentLineItem": shipped_line(line),
            "dispositions": [
                {"type": "RESTOCKED", "quantity": line.returned},
                {"type": "MISSING", "quantity": line.quantity - line.returned},
            ],
        }
        for line in lines_of(order)
    ]
    parcel = {"lineItems": partial(connection, lines)}
    return {"reverseFulfillmentOrders": partial(connection, [parcel])}


def _address(order: SimulatedOrder) -> Json:
    first = AddressDocument(
        line1="1 Old Road", city="Salem", region="OR", postcode="97301", country="US"
    )
    address = [first, *(asked.address for asked, _ in order.done if asked.address)][-1]
    return {
        "firstName": "A",
        "lastName": "Customer",
        "company": None,
        "phone": None,
        "address1": address.line1,
        "address2": address.line2,
        "city": address.city.upper(),
        "provinceCode": address.region,
        "zip": address.postcode,
        "countryCodeV2": address.country,
    }
