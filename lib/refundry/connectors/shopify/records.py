"""Shopify's objects, reduced to the fields that are read, and what they mean as an order."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from pydantic import AwareDatetime, Field

from refundry.connectors.shopify.api import Connection, Node
from refundry.connectors.shopify.basics import Identified, MoneyBag, Named, has_tag
from refundry.connectors.shopify.lines import LineItem
from refundry.contracts.codes import Action
from refundry.contracts.ids import is_order_change_key, our_key
from refundry.contracts.orders import (
    Dispute,
    Fulfilment,
    Method,
    Order,
    OrderChangeMade,
    Payment,
    PaymentStatus,
    Refund,
    RefundStatus,
    balance_lines,
)
from refundry.contracts.personal_data import Parcel
from refundry.ports.commerce import oldest_first
from refundry.ports.errors import Inconclusive
from refundry.runtime.config.backend_settings import OrderTags

# Shopify cuts its plain lists off at the length asked for, and has no way to ask for the rest.
_LIST_LENGTH = 100
# A refund has no metadata, so our key travels in its note.
_NOTE = re.compile(r"Refundry (\S+)")
_FAILED = ("FAILURE", "ERROR")
_METHODS = {"CardPaymentDetails": Method.CARD, "PaypalWalletPaymentDetails": Method.WALLET}
_DISPUTES = {
    "WON": Dispute.WON,
    "LOST": Dispute.LOST,
    "ACCEPTED": Dispute.LOST,
    "PREVENTED": Dispute.LOST,
    "CHARGE_REFUNDED": Dispute.WON,
}
_RECEIVED = ("DELIVERED", "PICKED_UP")
_ON_ITS_WAY = (
    "ATTEMPTED_DELIVERY",
    "CARRIER_PICKED_UP",
    "CONFIRMED",
    "DELAYED",
    "IN_TRANSIT",
    "LABEL_PRINTED",
    "LABEL_PURCHASED",
    "OUT_FOR_DELIVERY",
    "READY_FOR_PICKUP",
)
_NOT_BEGUN = ("UNFULFILLED", "OPEN", "ON_HOLD", "SCHEDULED", "RESTOCKED", "REQUEST_DECLINED")


def note_for(key: str) -> str:
    """Returns the note that carries our key."""
    return f"Refundry {key}"


def key_in(note: str | None) -> str | None:
    """Returns our key from a note, if the note carries one."""
    match = _NOTE.fullmatch(note or "")
    return our_key(match[1]) if match else None


class ShopifyTransaction(Identified):
    """One movement of money on an order."""

    kind: str
    status: str
    created_at: AwareDatetime
    amount_set: MoneyBag
    parent_transaction: Identified | None = None
    gateway: str | None = None
    manual_payment_gateway: bool = False
    test: bool = False
    payment_details: dict[str, Any] | None = None

    def as_payment(self) -> Payment:
        settled = self.status == "SUCCESS" and self.kind != "AUTHORIZATION"
        if settled and self.manual_payment_gateway:
            raise Inconclusive("it was paid outside any gateway, so a refund would move no money")
        unsettled = PaymentStatus.FAILED if self.status in _FAILED else PaymentStatus.PENDING
        return Payment(
            id=self.number,
            amount=self.amount_set.as_money(),
            status=PaymentStatus.SETTLED if settled else unsettled,
            method=_METHODS.get((self.payment_details or {}).get("__typename", ""), Method.OTHER),
            at=self.created_at,
        )

    def as_refund(self, key: str | None) -> Refund:
        """Converts it to a refund. Only a transaction says whether money moved."""
        unsettled = RefundStatus.FAILED if self.status in _FAILED else RefundStatus.PENDING
        return Refund(
            id=self.number,
            payment_id=(self.parent_transaction or self).number,
            amount=self.amount_set.as_money(),
            status=RefundStatus.SUCCEEDED if self.status == "SUCCESS" else unsettled,
            at=self.created_at,
            key=key,
        )


class RefundRecord(Node):
    """A refund's note, and which transactions are its own."""

    note: str | None = Field(default=None, repr=False)
    transactions: Connection[Identified]


class OrderTransactions(Named):
    """An order with only its transactions and refunds."""

    email: str | None = Field(repr=False)
    transactions: tuple[ShopifyTransaction, ...]
    refunds: tuple[RefundRecord, ...]

    def money_back(self) -> tuple[Refund, ...]:
        """Returns the refunds in cash. Shopify counts our store credit as a refund too."""
        return tuple(r for r in self.refund_transactions() if not is_order_change_key(r.key))

    def refund_transactions(self) -> tuple[Refund, ...]:
        keys = {
            t.id: key_in(refund.note) for refund in self.refunds for t in refund.transactions.nodes
        }
        back = (t for t in self.transactions if t.kind == "REFUND")
        return oldest_first(t.as_refund(keys.get(t.id)) for t in back)

    def money_in(self) -> tuple[Payment, ...]:
        """Returns the payments. An authorisation counts until it is captured or voided."""
        followed = {t.parent_transaction.id for t in self.transactions if t.parent_transaction}
        return oldest_first(
            t.as_payment()
            for t in self.transactions
            if t.kind in ("SALE", "CAPTURE") or (t.kind == "AUTHORIZATION" and t.id not in followed)
        )


class _Tracking(Node):
    company: str | None
    number: str | None
    url: str | None


class _Cancellation(Node):
    staff_note: str | None = Field(repr=False)


class Shipment(Node):
    status: str
    display_status: str | None
    created_at: AwareDatetime
    delivered_at: AwareDatetime | None
    tracking_info: tuple[_Tracking, ...]


class OrderDispute(Node):
    status: str


class ShopifyOrder(OrderTransactions):
    """An order with all that the rules need."""

    tags: tuple[str, ...] = Field(repr=False)
    cancelled_at: AwareDatetime | None
    cancel_reason: str | None
    display_fulfillment_status: str
    total_price_set: MoneyBag
    fulfillments: tuple[Shipment, ...]
    disputes: tuple[OrderDispute, ...]
    cancellation: _Cancellation | None
    taxes_included: bool
    return_status: str
    line_items: Connection[LineItem]

    def as_order(self, tags: OrderTags, received: Mapping[str, int]) -> Order:
        if max(map(len, (self.transactions, self.refunds, self.fulfillments))) >= _LIST_LENGTH:
            raise Inconclusive("the order's history is longer than Shopify lists")
        total, payments, refunds = (
            self.total_price_set.as_money(),
            self.money_in(),
            self.money_back(),
        )
        amounts = [*(p.amount for p in payments), *(refund.amount for refund in refunds)]
        if any(amount.currency != total.currency for amount in amounts):
            raise Inconclusive("the order was paid in more than one currency")
        lines = [
            item.as_line(
                received.get(item.number, 0), tags.final_sale, taxes_included=self.taxes_included
            )
            for item in self.line_items.nodes
            if item.quantity
        ]
        fulfilment, since = self._fulfilment(tags)
        return Order(
            id=self.name,
            lines=balance_lines(lines, total) if lines else (),
            deeds=self.changes(),
            return_open=self.return_status in ("IN_PROGRESS", "INSPECTION_COMPLETE"),
            total=total,
            payments=payments,
            refunds=refunds,
            fulfilment=fulfilment,
            fulfilled_at=since,
            technical_failure=has_tag(self.tags, tags.technical_failure),
            manual_review=has_tag(self.tags, tags.manual_review) or self.cancel_reason == "FRAUD",
            dispute=Dispute.most_serious(
                _DISPUTES.get(d.status, Dispute.OPEN) for d in self.disputes
            ),
        )

    def changes(self) -> tuple[OrderChangeMade, ...]:
        """Returns the changes that carry our key. A replacement leaves none on the order."""
        done = [
            OrderChangeMade(id=credit.id, action=Action.CREDIT, at=credit.at, key=credit.key)
            for credit in self.refund_transactions()
            if is_order_change_key(credit.key) and credit.status is RefundStatus.SUCCEEDED
        ]
        key = key_in(self.cancellation.staff_note if self.cancellation else None)
        if key and self.cancelled_at:
            done.append(
                OrderChangeMade(
                    id=self.number, action=Action.CANCEL_ORDER, at=self.cancelled_at, key=key
                )
            )
        return oldest_first(done)

    def parcels(self) -> tuple[Parcel, ...]:
        return tuple(
            Parcel(carrier=one.company or "", number=one.number or "", url=one.url)
            for shipment in self.fulfillments
            if shipment.status == "SUCCESS"
            for one in shipment.tracking_info
        )

    def _fulfilment(self, tags: OrderTags) -> tuple[Fulfilment, datetime | None]:
        sent = [s for s in self.fulfillments if s.status in ("SUCCESS", "OPEN", "PENDING")]
        last_sent = max((shipment.created_at for shipment in sent), default=None)
        if self.cancelled_at:
            asked = self.cancel_reason == "CUSTOMER"
            by = Fulfilment.CUSTOMER_CANCELLED if asked else Fulfilment.SELLER_CANCELLED
            return by, self.cancelled_at
        if has_tag(self.tags, tags.lost):
            return Fulfilment.LOST, last_sent
        if not sent:
            not_begun = self.display_fulfillment_status in _NOT_BEGUN
            return Fulfilment.PENDING if not_begun else Fulfilment.UNKNOWN, None
        if all(shipment.display_status in _ON_ITS_WAY for shipment in sent):
            return Fulfilment.SHIPPED, last_sent
        received = all(shipment.display_status in _RECEIVED for shipment in sent)
        if received and self.display_fulfillment_status == "FULFILLED":
            times = (shipment.delivered_at for shipment in sent if shipment.delivered_at)
            return Fulfilment.DELIVERED, max(times, default=None)
        # "Fulfilled" only says that it left. Without tracking, nobody knows whether it arrived.
        return Fulfilment.UNKNOWN, None
