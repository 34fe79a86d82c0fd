"""Carries out operators' commands about the books. Nothing is edited: each is a new record."""

from refundry.contracts.codes import Operation
from refundry.contracts.ids import payout_of
from refundry.contracts.money import Money
from refundry.contracts.operations import (
    BookOperationOrdered,
    BookRefusal,
    BooksAnswered,
    Correction,
)
from refundry.contracts.payouts import LedgerEntry, ShareResult
from refundry.executor.domain.payout import CORRECTABLE
from refundry.executor.store import breaks, ledger
from refundry.runtime.audit_log.sealing import order_seal
from refundry.runtime.db.database import Transaction


class _Refused(Exception):
    def __init__(self, refusal: BookRefusal) -> None:
        self.refusal = refusal


async def operate(transaction: Transaction, shop: str, asked: BookOperationOrdered) -> None:
    receipt = BooksAnswered(operation_id=asked.operation_id, changed=False)
    result: dict[str, object] = {}
    try:
        if asked.operation is Operation.CORRECT and asked.correction:
            entries = await _correct(transaction, shop, asked, asked.correction)
            result = {"changed": entries is not None, "entries": entries or ()}
        elif asked.operation is Operation.RESOLVE_BREAK:
            changed = await breaks.resolve(transaction, shop, asked)
            if changed is None:
                raise _Refused(BookRefusal.NO_SUCH_BREAK)
            result = {"changed": changed}
        elif asked.operation is Operation.SEAL:
            order_seal(transaction, shop)
            result = {"changed": True}
    except _Refused as refused:
        result = {"refusal": refused.refusal}
    await breaks.answer(transaction, shop, receipt.model_copy(update=result))


async def _correct(
    transaction: Transaction, shop: str, asked: BookOperationOrdered, correction: Correction
) -> tuple[LedgerEntry, ...] | None:
    """None if the ledger says so already."""
    assert asked.operator is not None
    key, sql = correction.refund_key, transaction.sql
    query = "SELECT id FROM payouts WHERE id = $1 AND shop = $2"
    payout_id = await sql.fetchval(query, payout_of(key), shop)
    payout = await ledger.locked(transaction, payout_id) if payout_id else None
    if payout is None or key not in [step.key for step in payout.steps]:
        raise _Refused(BookRefusal.NO_SUCH_REFUND)
    step = payout.step(key)
    if step.status not in CORRECTABLE:
        raise _Refused(BookRefusal.NOT_SENT)
    word: Money | bool
    if isinstance(step, ShareResult):
        word = _paid(step, correction)
    elif correction.done is None or step.status.resolved:
        raise _Refused(BookRefusal.DONE_REQUIRED)
    else:
        word = correction.done
    before = payout.status
    payout.correct(key, word, correction.provider_id, asked.operator, asked.reason)
    entries = tuple(payout.new_entries)
    if not entries and payout.status is before:
        return None
    await ledger.report(transaction, shop, payout)
    return entries


def _paid(share: ShareResult, correction: Correction) -> Money:
    paid = correction.paid.to_money_or_zero(share.amount.currency) if correction.paid else None
    if paid is None:
        raise _Refused(BookRefusal.AMOUNT_UNCLEAR)
    if share.settled < paid:
        raise _Refused(BookRefusal.MORE_THAN_SETTLED)
    if paid and not (correction.provider_id or share.provider_id):
        raise _Refused(BookRefusal.PROVIDER_ID_REQUIRED)
    return paid
