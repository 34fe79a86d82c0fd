"""A payout's steps and the ledger entries that each one makes. No I/O."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field

from refundry.contracts.codes import OperationReason
from refundry.contracts.ids import refund_key
from refundry.contracts.money import Money
from refundry.contracts.orders import Dispute, Order, Refund, RefundStatus
from refundry.contracts.payouts import (
    Account,
    EntryKind,
    LedgerEntry,
    PayoutChanged,
    PayoutStatus,
    RefundOrdered,
    ShareResult,
    VoidCause,
)

RESERVED = PayoutStatus.RESERVED
SENDING = PayoutStatus.SENDING
PENDING = PayoutStatus.PENDING
UNKNOWN = PayoutStatus.UNKNOWN
SUCCEEDED = PayoutStatus.SUCCEEDED
FAILED = PayoutStatus.FAILED
VOIDED = PayoutStatus.VOIDED

# Where a share may go next, and the entry that this makes. Any other news about it is stale.
# Once it is `sending`, only the provider's own word can release its money.
_STEPS: dict[PayoutStatus, dict[PayoutStatus, EntryKind | None]] = {
    RESERVED: {SENDING: None, VOIDED: EntryKind.VOID},
    SENDING: {UNKNOWN: None, PENDING: None, SUCCEEDED: EntryKind.POST, FAILED: EntryKind.VOID},
    UNKNOWN: {PENDING: None, SUCCEEDED: EntryKind.POST, FAILED: EntryKind.VOID},
    PENDING: {SUCCEEDED: EntryKind.POST, FAILED: EntryKind.VOID},
    SUCCEEDED: {FAILED: EntryKind.REVERSE},
    FAILED: {},
    VOIDED: {},
}

# Debit and credit. A correction that lowers what was paid goes the other way.
_ENTRIES: dict[EntryKind, tuple[Account, Account]] = {
    EntryKind.RESERVE: (Account.REFUNDS, Account.REFUNDS_PENDING),
    EntryKind.POST: (Account.REFUNDS_PENDING, Account.PROVIDER),
    EntryKind.VOID: (Account.REFUNDS_PENDING, Account.REFUNDS),
    EntryKind.REVERSE: (Account.PROVIDER, Account.REFUNDS),
    EntryKind.CORRECT: (Account.REFUNDS, Account.PROVIDER),
}
# What was sent, and is not being sent again.
CORRECTABLE = (UNKNOWN, PENDING, SUCCEEDED, FAILED)
# A payout stands where its least settled share does.
_LEAST_SETTLED_FIRST = (UNKNOWN, SENDING, RESERVED, PENDING, VOIDED, FAILED, SUCCEEDED)

_REPORTED = {
    RefundStatus.PENDING: PENDING,
    RefundStatus.SUCCEEDED: SUCCEEDED,
    RefundStatus.FAILED: FAILED,
}


class Payout(BaseModel):
    command: RefundOrdered
    shares: list[ShareResult]
    void_cause: VoidCause | None = None
    sent_at: datetime | None = None
    outcomes: int = 0
    # For each refund key, the ids of its entries, oldest first. Each follows the one before.
    entry_ids: dict[str, list[str]] = Field(default_factory=dict)
    new_entries: list[LedgerEntry] = Field(default_factory=list, exclude=True)

    @classmethod
    def reserve(cls, command: RefundOrdered) -> Self:
        payout = cls(command=command, shares=_shares(command, RESERVED))
        for share in payout.shares:
            payout._enter(share, EntryKind.RESERVE)
        return payout

    @classmethod
    def refuse(cls, command: RefundOrdered) -> Self:
        """The ledger has no room for it, so nothing is reserved."""
        shares = _shares(command, VOIDED)
        return cls(command=command, shares=shares, void_cause=VoidCause.FACTS_CHANGED)

    @property
    def status(self) -> PayoutStatus:
        return min((share.status for share in self.shares), key=_LEAST_SETTLED_FIRST.index)

    def having(self, status: PayoutStatus) -> list[ShareResult]:
        return [share for share in self.shares if share.status is status]

    def is_at_provider(self, order: Order) -> bool:
        return any(refund.key == share.key for refund in order.refunds for share in self.shares)

    def still_fits(self, order: Order) -> bool:
        """The order is as the decision saw it, apart from this payout's own refunds."""
        keys = {share.key for share in self.shares}
        others = tuple(refund for refund in order.refunds if refund.key not in keys)
        order = order.model_copy(update={"refunds": others})
        if order.refunded != self.command.refunded_seen:
            return False
        left: dict[str, Money] = {payment.id: order.left_on(payment) for payment in order.settled}
        return order.dispute in (Dispute.NONE, Dispute.WON) and all(
            share.payment_id in left and share.amount <= left[share.payment_id]
            for share in self.shares
        )

    def void(self, cause: VoidCause) -> None:
        assert self.status is RESERVED, "what may have been sent is never voided"
        self.void_cause = cause
        self._move_all(RESERVED, VOIDED)

    def begin_sending(self, now: datetime) -> None:
        self.sent_at = now
        self._move_all(RESERVED, SENDING)

    def give_up(self) -> None:
        self._move_all(SENDING, UNKNOWN)

    def declined(self, key: str) -> None:
        self._move(key, FAILED)

    def reported(self, key: str, refund: Refund) -> None:
        """The provider's word on a refund. One that is not what we asked for settles nothing."""
        for share in self.shares:
            if (
                share.key == key
                and share.provider_id in (None, refund.id)
                and not share.corrected_by
            ):
                as_asked = (refund.amount, refund.payment_id) == (share.amount, share.payment_id)
                self._move(key, _REPORTED[refund.status] if as_asked else UNKNOWN, refund.id)

    def found_in(self, order: Order) -> None:
        for refund in order.refunds:
            if refund.key:
                self.reported(refund.key, refund)

    def correct(
        self, key: str, paid: Money, provider_id: str | None, operator: str, reason: OperationReason
    ) -> None:
        """The owner's word on what was paid. From then on, only an owner changes this share."""
        index = [share.key for share in self.shares].index(key)
        assert self.shares[index].status in CORRECTABLE
        if not self.shares[index].status.resolved:
            self._move(key, SUCCEEDED if paid else FAILED)
        share = self.shares[index]
        posted = share.amount.minor if share.status is SUCCEEDED else 0
        if difference := paid.minor - posted:
            accounts = _ENTRIES[EntryKind.CORRECT][:: 1 if difference > 0 else -1]
            amount = Money(minor=abs(difference), currency=paid.currency)
            self._enter(
                share, EntryKind.CORRECT, amount=amount, debit=accounts[0], credit=accounts[1]
            )
        named = {"operator": operator, "reason": reason}
        self.new_entries = [entry.model_copy(update=named) for entry in self.new_entries]
        self.shares[index] = share.model_copy(
            update={
                "status": SUCCEEDED if paid else FAILED,
                "amount": paid or share.amount,
                "provider_id": provider_id or share.provider_id,
                "corrected_by": operator,
            }
        )

    def outcome(self) -> PayoutChanged:
        self.outcomes += 1
        entries, self.new_entries = tuple(self.new_entries), []
        return PayoutChanged(
            case_id=self.command.case_id,
            payout_id=self.command.payout_id,
            order=self.command.order,
            sequence=self.outcomes,
            status=self.status,
            shares=tuple(self.shares),
            void_cause=self.void_cause,
            entries=entries,
        )

    def _move_all(self, before: PayoutStatus, after: PayoutStatus) -> None:
        for share in self.having(before):
            self._move(share.key, after)

    def _move(self, key: str, status: PayoutStatus, provider_id: str | None = None) -> None:
        for index, share in enumerate(self.shares):
            if share.key == key and status in _STEPS[share.status]:
                if kind := _STEPS[share.status][status]:
                    self._enter(share, kind)
                changes = {"status": status, "provider_id": provider_id or share.provider_id}
                self.shares[index] = share.model_copy(update=changes)

    def _enter(self, share: ShareResult, kind: EntryKind, **otherwise: object) -> None:
        earlier = self.entry_ids.setdefault(share.key, [])
        debit, credit = _ENTRIES[kind]
        entry = LedgerEntry(
            id=f"{share.key}/{len(earlier) + 1}",
            kind=kind,
            refund_key=share.key,
            payment_id=share.payment_id,
            debit=debit,
            credit=credit,
            amount=share.amount,
            follows=earlier[-1] if earlier else None,
        )
        earlier.append(entry.id)
        self.new_entries.append(entry.model_copy(update=otherwise))


def _shares(command: RefundOrdered, status: PayoutStatus) -> list[ShareResult]:
    return [
        ShareResult(**dict(share), key=refund_key(command.payout_id, number), status=status)
        for number, share in enumerate(command.shares, start=1)
    ]
