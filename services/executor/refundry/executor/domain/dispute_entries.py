"""Works out the ledger entries that follow from what a provider did with a dispute's money."""

from collections.abc import Mapping

from refundry.contracts.disputes import DisputeRecord, DisputeStatus
from refundry.contracts.money import Money
from refundry.contracts.payouts import EntryKind, LedgerAccount, LedgerEntry
from refundry.contracts.reconciliation import BreakKind

# Minor units, by account and currency.
Balances = Mapping[tuple[LedgerAccount, str], int]


def balances_of(dispute: DisputeRecord | None) -> Balances:
    """Returns what the accounts should hold. Money held back is a loss only once it is lost."""
    if dispute is None:
        return {}
    held = (
        LedgerAccount.DISPUTE_LOSSES
        if dispute.status is DisputeStatus.LOST
        else LedgerAccount.DISPUTED
    )
    amounts = {held: dispute.withdrawn, LedgerAccount.DISPUTE_FEES: dispute.fees}
    return {
        (account, amount.currency): amount.minor for account, amount in amounts.items() if amount
    }


def entries_between(
    before: DisputeRecord | None, after: DisputeRecord, count: int
) -> list[LedgerEntry]:
    """Returns the entries that lead from one record to the next, numbered after `count`."""
    old, new, entries = balances_of(before), balances_of(after), list[LedgerEntry]()
    for account, currency in sorted(old.keys() | new.keys()):
        if change := new.get((account, currency), 0) - old.get((account, currency), 0):
            number = count + len(entries)
            entries.append(
                LedgerEntry(
                    id=f"{after.id}/{number + 1}",
                    kind=EntryKind.DISPUTE,
                    refund_key=after.id,
                    payment_id=after.payment_id,
                    debit=account if change > 0 else LedgerAccount.PROVIDER,
                    credit=LedgerAccount.PROVIDER if change > 0 else account,
                    amount=Money(minor=abs(change), currency=currency),
                    follows=f"{after.id}/{number}" if number else None,
                )
            )
    return entries


def break_in(dispute: DisputeRecord | None, booked: Balances) -> BreakKind | None:
    """Says what is wrong with the books, if anything. `dispute` is None if it was unreadable."""
    if dispute is None:
        return BreakKind.DISPUTE_MONEY_UNREAD
    lost = dispute.status is DisputeStatus.LOST and not dispute.inquiry
    if booked != balances_of(dispute) or (lost and not dispute.withdrawn):
        return BreakKind.DISPUTE_MISBOOKED
    return None
