"""Builds the ledger entry that each step of a payout makes. No I/O."""

from refundry.contracts.money import Money
from refundry.contracts.payouts import (
    EntryKind,
    LedgerAccount,
    LedgerEntry,
    OrderChangeResult,
    ShareResult,
)


def entry_for(
    step: OrderChangeResult | ShareResult, kind: EntryKind, earlier: list[str]
) -> LedgerEntry | None:
    """Returns a step's next ledger entry, or None for an order change that grants no credit.

    `earlier` are the ids of the step's entries so far.
    """
    amount: Money | None
    if isinstance(step, ShareResult):
        cost, source, amount, payment_id = (
            LedgerAccount.REFUNDS,
            LedgerAccount.PROVIDER,
            step.amount,
            step.payment_id,
        )
    else:
        cost, source, amount, payment_id = (
            LedgerAccount.CREDIT_GRANTED,
            LedgerAccount.STORE_CREDIT,
            step.credit,
            None,
        )
    if amount is None:
        return None
    debit, credit = {
        EntryKind.RESERVE: (cost, LedgerAccount.REFUNDS_PENDING),
        EntryKind.POST: (LedgerAccount.REFUNDS_PENDING, source),
        EntryKind.VOID: (LedgerAccount.REFUNDS_PENDING, cost),
        EntryKind.REVERSE: (source, cost),
        EntryKind.CORRECT: (cost, source),
    }[kind]
    return LedgerEntry(
        id=f"{step.key}/{len(earlier) + 1}",
        kind=kind,
        refund_key=step.key,
        payment_id=payment_id,
        debit=debit,
        credit=credit,
        amount=amount,
        follows=earlier[-1] if earlier else None,
    )


def for_difference(entry: LedgerEntry, minor: int) -> LedgerEntry:
    """Returns the entry with a signed difference as its amount.

    A correction that lowers what was paid swaps debit and credit.
    """
    debit, credit = (entry.debit, entry.credit) if minor > 0 else (entry.credit, entry.debit)
    amount = Money(minor=abs(minor), currency=entry.amount.currency)
    return entry.model_copy(update={"amount": amount, "debit": debit, "credit": credit})
