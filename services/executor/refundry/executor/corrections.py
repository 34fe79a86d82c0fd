"""Carries out operators' commands about the books. Nothing is edited: each is a new record."""

from refundry.contracts.codes import Operation
from refundry.contracts.ids import payout_of
from refundry.contracts.operations import (
    BookOperationOrdered,
    BookRefusal,
    BooksAnswered,
    Correction,
)
from refundry.contracts.payouts import LedgerEntry
from refundry.executor import ledger
from refundry.executor.payout import CORRECTABLE
from refundry.executor.reconciliation import breaks
from refundry.runtime.database import Transaction


class _Refused(Exception):
    def __init__(self, refusal: BookRefusal) -> None:
        self.refusal = refusal


async def operate(transaction: Transaction, shop: str, asked: BookOperationOrdered) -> None:
    receipt = BooksAnswered(operation_id=asked.operation_id, changed=False)
    result: dict[str, object] = {}
    try:
        if asked.operation is Operation.CORRECT and asked.correction:
            entries = await _correct(transaction, shop, asked, asked.correction)
            result = {"changed": bool(entries), "entries": entries}
        elif asked.operation is Operation.RESOLVE_BREAK:
            changed = await breaks.resolve(transaction, shop, asked)
            if changed is None:
                raise _Refused(BookRefusal.NO_SUCH_BREAK)
            result = {"changed": changed}
    except _Refused as refused:
        result = {"refusal": refused.refusal}
    await breaks.answer(transaction, shop, receipt.model_copy(update=result))


async def _correct(
    transaction: Transaction, shop: str, asked: BookOperationOrdered, correction: Correction
) -> tuple[LedgerEntry, ...]:
    assert asked.operator is not None
    key, sql = correction.refund_key, transaction.sql
    ours = await sql.fetchval("SELECT true FROM shares WHERE key = $1 AND shop = $2", key, shop)
    payout = await ledger.find(sql, payout_of(key) or "", lock=True) if ours else None
    if payout is None:
        raise _Refused(BookRefusal.NO_SUCH_REFUND)
    share = next(share for share in payout.shares if share.key == key)
    paid = correction.paid.to_money_or_zero(share.amount.currency)
    if share.status not in CORRECTABLE:
        raise _Refused(BookRefusal.NOT_SENT)
    if paid is None:
        raise _Refused(BookRefusal.AMOUNT_UNCLEAR)
    if share.settled < paid:
        raise _Refused(BookRefusal.MORE_THAN_SETTLED)
    if paid and not (correction.provider_id or share.provider_id):
        raise _Refused(BookRefusal.PROVIDER_ID_REQUIRED)
    payout.correct(key, paid, correction.provider_id, asked.operator, asked.reason)
    entries = tuple(payout.new_entries)
    if entries:
        await ledger.report(transaction, shop, payout)
    return entries
