"""Carries out operators' commands about the books. Nothing is edited: each is a new record."""

from refundry.contracts.codes import Operation
from refundry.contracts.money import Money
from refundry.contracts.operations import (
    BookOperationOrdered,
    BookRefusal,
    BooksAnswered,
    Correction,
)
from refundry.contracts.payouts import LedgerEntry, ShareResult
from refundry.executor.domain.payout import CORRECTABLE
from refundry.executor.store import breaks, corrections, ledger
from refundry.runtime.audit_log.sealing import order_seal
from refundry.runtime.db.database import Transaction


class _OperationRefused(Exception):
    def __init__(self, refusal: BookRefusal) -> None:
        self.refusal = refusal


async def on_operation(transaction: Transaction, shop: str, asked: BookOperationOrdered) -> None:
    """Corrects the ledger, resolves a break or orders a seal, and publishes the receipt."""
    receipt = BooksAnswered(operation_id=asked.operation_id, changed=False)
    result: dict[str, object] = {}
    try:
        if asked.operation is Operation.CORRECT and asked.correction:
            entries = await _correct(transaction, shop, asked, asked.correction)
            result = {"changed": entries is not None, "entries": entries or ()}
        elif asked.operation is Operation.RESOLVE_BREAK:
            changed = await breaks.resolve(transaction, shop, asked)
            if changed is None:
                raise _OperationRefused(BookRefusal.NO_SUCH_BREAK)
            result = {"changed": changed}
        elif asked.operation is Operation.SEAL:
            order_seal(transaction, shop)
            result = {"changed": True}
    except _OperationRefused as refused:
        result = {"refusal": refused.refusal}
    await breaks.publish_receipt(transaction, shop, receipt.model_copy(update=result))


async def _correct(
    transaction: Transaction, shop: str, asked: BookOperationOrdered, correction: Correction
) -> tuple[LedgerEntry, ...] | None:
    """Books a correction and returns its entries. None if the ledger says so already."""
    assert asked.operator is not None
    key = correction.refund_key
    payout = await corrections.lock_payout(transaction, shop, key)
    if payout is None or key not in [step.key for step in payout.steps]:
        raise _OperationRefused(BookRefusal.NO_SUCH_REFUND)
    step = payout.step(key)
    if step.status not in CORRECTABLE:
        raise _OperationRefused(BookRefusal.NOT_SENT)
    stated: Money | bool
    if isinstance(step, ShareResult):
        stated = _paid(step, correction)
    elif correction.done is None or step.status.resolved:
        raise _OperationRefused(BookRefusal.DONE_REQUIRED)
    else:
        stated = correction.done
    before = payout.status
    payout.correct(key, stated, correction.provider_id, asked.operator, asked.reason)
    entries = tuple(payout.new_entries)
    if not entries and payout.status is before:
        return None
    ledger.report(transaction, shop, payout)
    return entries


def _paid(share: ShareResult, correction: Correction) -> Money:
    """Returns the amount that the operator says was paid, if it can be right."""
    paid = correction.paid.to_money_or_zero(share.amount.currency) if correction.paid else None
    if paid is None:
        raise _OperationRefused(BookRefusal.AMOUNT_UNCLEAR)
    if share.settled < paid:
        raise _OperationRefused(BookRefusal.MORE_THAN_SETTLED)
    if paid and not (correction.provider_id or share.provider_id):
        raise _OperationRefused(BookRefusal.PROVIDER_ID_REQUIRED)
    return paid
