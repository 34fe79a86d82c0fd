"""An order as the shop and the payment provider report it, without its owner's details."""

from collections.abc import Iterable
from enum import StrEnum, auto

from pydantic import AwareDatetime, Field

from refundry.contracts.base import OrderNumber, Record, Reference
from refundry.contracts.money import Money


class PaymentStatus(StrEnum):
    SETTLED = auto()
    PENDING = auto()
    FAILED = auto()


class RefundStatus(StrEnum):
    PENDING = auto()
    SUCCEEDED = auto()
    FAILED = auto()


class Method(StrEnum):
    CARD = auto()
    BANK = auto()
    WALLET = auto()
    OTHER = auto()


class Fulfilment(StrEnum):
    PENDING = auto()
    SHIPPED = auto()
    DELIVERED = auto()
    LOST = auto()
    SELLER_CANCELLED = auto()
    CUSTOMER_CANCELLED = auto()
    UNKNOWN = auto()


class Dispute(StrEnum):
    NONE = auto()
    OPEN = auto()
    WON = auto()
    LOST = auto()

    @classmethod
    def gravest(cls, disputes: Iterable["Dispute"]) -> "Dispute":
        """An order can have several."""
        return min(disputes, key=(cls.OPEN, cls.LOST, cls.WON, cls.NONE).index, default=cls.NONE)


class Payment(Record):
    id: Reference
    amount: Money
    status: PaymentStatus
    method: Method
    at: AwareDatetime


class Refund(Record):
    id: Reference
    payment_id: Reference
    amount: Money
    status: RefundStatus
    at: AwareDatetime
    key: Reference | None = Field(default=None, description="Set if Refundry asked for it.")


class Order(Record):
    id: OrderNumber
    total: Money
    payments: tuple[Payment, ...]
    refunds: tuple[Refund, ...] = ()
    fulfilment: Fulfilment
    fulfilled_at: AwareDatetime | None = None
    technical_failure: bool = False
    manual_review: bool = False
    dispute: Dispute = Dispute.NONE

    @property
    def currency(self) -> str:
        return self.total.currency

    @property
    def settled(self) -> tuple[Payment, ...]:
        """The payments that took money, oldest first."""
        settled = (p for p in self.payments if p.status is PaymentStatus.SETTLED and p.amount)
        return tuple(sorted(settled, key=lambda payment: payment.at))

    @property
    def standing_refunds(self) -> tuple[Refund, ...]:
        """The refunds that have taken money back, or are about to."""
        return tuple(r for r in self.refunds if r.status is not RefundStatus.FAILED)

    @property
    def paid(self) -> Money:
        return Money.total((payment.amount for payment in self.settled), self.currency)

    @property
    def refunded(self) -> Money:
        return Money.total((refund.amount for refund in self.standing_refunds), self.currency)

    @property
    def left(self) -> Money:
        return self.paid.less(self.refunded)

    def left_on(self, payment: Payment) -> Money:
        refunds = (r.amount for r in self.standing_refunds if r.payment_id == payment.id)
        return payment.amount.less(Money.total(refunds, self.currency))
