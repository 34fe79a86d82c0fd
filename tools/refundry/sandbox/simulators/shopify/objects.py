"""The books as Shopify's objects."""

from datetime import UTC, datetime
from decimal import Decimal
from functools import partial

from refundry.connectors.http_shop.contract import ShopLine, ShopPayment, ShopRefund
from refundry.contracts.codes import Action
from refundry.contracts.money import Money
from refundry.contracts.orders import Dispute, Fulfilment, LineKind, RefundStatus
from refundry.contracts.personal_data import Address
from refundry.sandbox.simulators.books import Sale
from refundry.sandbox.simulators.chargebacks import Chargeback
from refundry.sandbox.simulators.shopify.graph import Json, connection

GATEWAY = "shopify_payments"

_STATUS = {"settled": "SUCCESS", "succeeded": "SUCCESS", "pending": "PENDING", "failed": "FAILURE"}
_DISPUTES = {Dispute.OPEN: "NEEDS_RESPONSE", Dispute.WON: "WON", Dispute.LOST: "LOST"}
_CANCELLED = {Fulfilment.SELLER_CANCELLED: "INVENTORY", Fulfilment.CUSTOMER_CANCELLED: "CUSTOMER"}
_TRACKING = {
    Fulfilment.SHIPPED: "IN_TRANSIT",
    Fulfilment.LOST: "IN_TRANSIT",
    Fulfilment.DELIVERED: "DELIVERED",
    Fulfilment.UNKNOWN: "FULFILLED",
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
    """The shop books every sale in dollars, whatever the customer paid in."""
    paid = money(minor, currency)
    booked = f"{Decimal(paid['amount']) * Decimal('1.1'):.2f}"
    shop_money = paid if currency == "USD" else {"amount": booked, "currencyCode": "USD"}
    return {"presentmentMoney": paid, "shopMoney": shop_money}


def updated_at(sale: Sale) -> datetime:
    paid = (payment.created_at for payment in sale.record.payments)
    return max((*paid, *(r.created_at for r in sale.refunds)), default=datetime.now(UTC))


def transaction(moved: ShopPayment | ShopRefund, currency: str, *, live: bool) -> Json:
    parent = moved.payment_id if isinstance(moved, ShopRefund) else None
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


def refund(made: ShopRefund, *, live: bool) -> Json:
    return {
        "note": f"Refundry {made.reference}" if made.reference else "Sorry for the trouble",
        "transactions": partial(connection, [transaction(made, made.currency, live=live)]),
    }


def order(sale: Sale, *, live: bool) -> Json:
    record, refunds = sale.current, [*sale.refunds, *credits_of(sale)]
    moved: list[ShopPayment | ShopRefund] = [*record.payments, *refunds]
    cancelled = next((a for a in record.actions if a.action is Action.CANCEL_ORDER), None)
    returning = return_status(sale) != "NO_RETURN"
    items = [_line_item(line, record.currency) for line in lines_of(sale)]
    flags = {
        "technical_failure": record.technical_failure,
        "Manual_Review": record.manual_review,
        "lost": record.fulfilment is Fulfilment.LOST,
    }
    shipments = [_shipment(sale)] if record.fulfilment in _TRACKING else []
    disputes = [_DISPUTES.get(record.dispute), *map(dispute_status, sale.chargebacks)]
    cancelled_at = record.fulfilled_at or updated_at(sale)
    return {
        "id": gid("Order", record.id.upper().encode().hex()),
        "name": record.id,
        "email": record.email,
        "tags": [tag for tag, is_set in flags.items() if is_set],
        "cancelledAt": stamp(cancelled_at) if record.fulfilment in _CANCELLED else None,
        "cancelReason": _CANCELLED.get(record.fulfilment),
        "cancellation": {"staffNote": f"Refundry {cancelled.reference}"} if cancelled else None,
        "createdAt": stamp(min((p.created_at for p in record.payments), default=updated_at(sale))),
        "customer": {"id": gid("Customer", "1")},
        "shippingAddress": _address(sale),
        "taxesIncluded": False,
        "lineItems": partial(connection, items),
        "returnStatus": return_status(sale),
        "returns": partial(connection, [_return(sale)] if returning else []),
        "displayFulfillmentStatus": "FULFILLED" if shipments else "UNFULFILLED",
        "totalPriceSet": bag(record.total, record.currency),
        "transactions": lambda first: [
            transaction(m, record.currency, live=live) for m in moved[:first]
        ],
        "refunds": lambda first: [refund(made, live=live) for made in refunds[:first]],
        "fulfillments": lambda first: shipments[:first],
        "disputes": [{"status": status} for status in filter(None, disputes)],
    }


def return_status(sale: Sale) -> str:
    """Returns the order's summary of its returns: inspected once every unit is back."""
    lines = lines_of(sale)
    if lines and all(line.returned == line.quantity for line in lines):
        return "INSPECTION_COMPLETE"
    returning = sale.current.return_open or any(line.returned for line in lines)
    return "IN_PROGRESS" if returning else "NO_RETURN"


def _shipment(sale: Sale) -> Json:
    record = sale.record
    delivered = record.fulfilment is Fulfilment.DELIVERED
    return {
        "status": "SUCCESS",
        "displayStatus": _TRACKING[record.fulfilment],
        "createdAt": stamp(
            record.fulfilled_at or record.payments[0].created_at
            if record.payments
            else updated_at(sale)
        ),
        "trackingInfo": lambda first: [
            {"company": parcel.carrier, "number": parcel.number, "url": parcel.url}
            for parcel in record.parcels[:first]
        ],
        "deliveredAt": stamp(record.fulfilled_at) if delivered else None,
    }


def dispute_status(one: Chargeback) -> str:
    return one.status.removeprefix("warning_").upper().replace("CLOSED", "CHARGE_REFUNDED")


def lines_of(sale: Sale) -> list[ShopLine]:
    """Shipping and fees are no line items."""
    whole = ShopLine(id="1", name="Goods", price=sale.record.total)
    return [line for line in sale.record.lines or (whole,) if line.kind is LineKind.GOODS]


def credits_of(sale: Sale) -> list[ShopRefund]:
    return [
        ShopRefund(
            **dict(action),
            payment_id="store_credit",
            amount=asked.amount or 0,
            currency=sale.record.currency,
            status=RefundStatus.SUCCEEDED,
        )
        for asked, action in sale.done
        if asked.action is Action.CREDIT
    ]


def shipped_line(line: ShopLine) -> Json:
    return {"id": gid("FulfillmentLineItem", line.id), "lineItem": {"id": gid("LineItem", line.id)}}


def _line_item(line: ShopLine, currency: str) -> Json:
    """What was paid is split into a list price, a discount and a tax, for the connector to sum."""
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


def _return(sale: Sale) -> Json:
    lines = [
        {
            "fulfillmentLineItem": shipped_line(line),
            "dispositions": [
                {"type": "RESTOCKED", "quantity": line.returned},
                {"type": "MISSING", "quantity": line.quantity - line.returned},
            ],
        }
        for line in lines_of(sale)
    ]
    parcel = {"lineItems": partial(connection, lines)}
    return {"reverseFulfillmentOrders": partial(connection, [parcel])}


def _address(sale: Sale) -> Json:
    first = Address(line1="1 Old Road", city="Salem", region="OR", postcode="97301", country="US")
    address = [first, *(asked.address for asked, _ in sale.done if asked.address)][-1]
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
