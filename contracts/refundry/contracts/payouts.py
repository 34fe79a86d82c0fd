"""Commands to the executor, and its outcomes."""

from enum import StrEnum, auto

from pydantic import AwareDatetime, Field

from refundry.contracts import topics
from refundry.contracts.base import Name, OrderNumber, Record, Reference
from refundry.contracts.codes import OperationReason
from refundry.contracts.envelope import AboutCase, Payload
from refundry.contracts.money import Money
from refundry.contracts.orders import Method


class Share(Record):
    """The part of a payout that goes back through one payment."""

    payment_id: Reference
    amount: Money
    settled: Money = Field(description="What that payment took.")
    method: Method


class AboutPayout(AboutCase):
    payout_id: Reference
    order: OrderNumber

    def partition_key(self, shop: str) -> str:
        return f"{shop}:{self.order}"


class RefundOrdered(AboutPayout):
    """The decision to pay."""

    event_type = "refundry.refund_ordered.v1"
    topic = topics.COMMANDS

    transition: int = Field(description="The sequence number of the transition that decided it.")
    shares: tuple[Share, ...] = Field(min_length=1)
    refunded_seen: Money = Field(description="The order's refunded total that the decision saw.")
    refunds_seen: tuple[Reference, ...] = Field(description="The refunds that made up that total.")
    payments: tuple[Reference, ...] = Field(description="All of the order's settled payments.")
    pause_seen: int = Field(description="Only a pause with a higher sequence number stops it.")
    issued_at: AwareDatetime

    @property
    def identity(self) -> str:
        return self.payout_id

    @property
    def amount(self) -> Money:
        return Money.total((share.amount for share in self.shares), self.refunded_seen.currency)


class PauseSet(Payload):
    """While a shop is paused, the executor sends nothing new."""

    event_type = "refundry.pause_set.v1"
    topic = topics.COMMANDS

    paused: bool
    sequence: int

    @property
    def identity(self) -> str:
        return str(self.sequence)


class PayoutStatus(StrEnum):
    RESERVED = auto()
    SENDING = auto()
    PENDING = auto()
    UNKNOWN = auto()
    SUCCEEDED = auto()
    FAILED = auto()
    VOIDED = auto()

    @property
    def resolved(self) -> bool:
        return self in (PayoutStatus.SUCCEEDED, PayoutStatus.FAILED, PayoutStatus.VOIDED)


class VoidCause(StrEnum):
    FACTS_CHANGED = auto()
    EXPIRED = auto()
    PAUSED = auto()
    LIVE_NOT_ALLOWED = auto()


class ShareResult(Share):
    key: Reference
    status: PayoutStatus
    provider_id: Reference | None = None
    corrected_by: Name | None = Field(
        default=None, description="If set, the status and amount are this owner's word."
    )


class Account(StrEnum):
    REFUNDS = auto()
    REFUNDS_PENDING = auto()
    PROVIDER = auto()


class EntryKind(StrEnum):
    RESERVE = auto()
    POST = auto()
    VOID = auto()
    REVERSE = auto()
    CORRECT = auto()


class LedgerEntry(Record):
    """One amount, debited to one account and credited to another."""

    id: Reference
    kind: EntryKind
    refund_key: Reference
    payment_id: Reference
    debit: Account
    credit: Account
    amount: Money
    follows: Reference | None = Field(description="The entry that this one settles or undoes.")
    operator: Name | None = Field(default=None, description="Who made it, if a person did.")
    reason: OperationReason | None = None


class PayoutResult(Record):
    """Where a payout stands. It has `failed` once all is settled and any share has failed."""

    payout_id: Reference
    status: PayoutStatus
    shares: tuple[ShareResult, ...]
    void_cause: VoidCause | None = None


class PayoutChanged(AboutPayout, PayoutResult):
    """A payout's new standing, with the ledger entries that the change made."""

    event_type = "refundry.payout_changed.v1"
    topic = topics.OUTCOMES

    sequence: int
    entries: tuple[LedgerEntry, ...]

    @property
    def identity(self) -> str:
        return f"{self.payout_id}/{self.sequence}"
