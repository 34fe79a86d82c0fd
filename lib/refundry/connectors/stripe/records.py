"""Stripe's objects, reduced to the fields that are read. Its sets of statuses are open."""

from pydantic import AwareDatetime, Field

from refundry.connectors.stripe.units import from_stripe
from refundry.contracts.base import Record, Reference
from refundry.contracts.ids import our_key
from refundry.contracts.orders import Dispute, Method, Payment, PaymentStatus, Refund, RefundStatus

KEY_METADATA = "refundry_key"

_REFUND_STATUS = {
    "succeeded": RefundStatus.SUCCEEDED,
    "failed": RefundStatus.FAILED,
    "canceled": RefundStatus.FAILED,
}
# A prevented dispute was settled by paying the cardholder back.
_DISPUTE_STATUS = {
    "won": Dispute.WON,
    "warning_closed": Dispute.WON,
    "lost": Dispute.LOST,
    "prevented": Dispute.LOST,
}
_WALLETS = {"link", "paypal", "alipay", "wechat_pay", "cashapp", "amazon_pay", "revolut_pay"}


class MethodDetails(Record):
    """The way in which a charge was paid."""

    type: str = ""

    @property
    def method(self) -> Method:
        if self.type.startswith("card"):
            return Method.CARD
        if self.type.endswith("_debit") or self.type in ("us_bank_account", "ideal"):
            return Method.BANK
        return Method.WALLET if self.type in _WALLETS else Method.OTHER


class Charge(Record):
    """One attempt to take a payment."""

    id: Reference
    amount: int
    amount_captured: int
    currency: str
    status: str
    captured: bool
    disputed: bool
    livemode: bool
    created: AwareDatetime
    payment_method_details: MethodDetails | None = None
    transfer: object = None
    transfer_data: object = None
    transfer_group: object = None
    source_transfer: object = None

    @property
    def is_transferred(self) -> bool:
        """Whether Connect moves its money between accounts, which a refund would not undo."""
        return any((self.transfer, self.transfer_data, self.transfer_group, self.source_transfer))

    def as_payment(self) -> Payment:
        settled = self.status == "succeeded" and self.captured
        unsettled = PaymentStatus.FAILED if self.status == "failed" else PaymentStatus.PENDING
        return Payment(
            id=self.id,
            amount=from_stripe(self.amount_captured if settled else self.amount, self.currency),
            status=PaymentStatus.SETTLED if settled else unsettled,
            method=(self.payment_method_details or MethodDetails()).method,
            at=self.created,
        )


class StripeRefund(Record):
    """A refund, whoever made it."""

    id: Reference
    # Null for a refund out of a customer's cash balance, which belongs to no order.
    charge: Reference | None = None
    amount: int
    currency: str
    status: str | None = None
    created: AwareDatetime
    metadata: dict[str, str] | None = Field(default=None, repr=False)

    @property
    def key(self) -> str | None:
        return our_key((self.metadata or {}).get(KEY_METADATA))

    def as_refund(self) -> Refund:
        return Refund(
            id=self.id,
            payment_id=self.charge or self.id,
            amount=from_stripe(self.amount, self.currency),
            status=_REFUND_STATUS.get(self.status or "", RefundStatus.PENDING),
            at=self.created,
            key=self.key,
        )


class StripeDispute(Record):
    """A dispute, reduced to its status."""

    id: Reference
    status: str

    @property
    def standing(self) -> Dispute:
        return _DISPUTE_STATUS.get(self.status, Dispute.OPEN)
