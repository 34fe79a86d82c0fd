"""Finds the payout that an operator's correction is about."""

from refundry.contracts.ids import payout_of
from refundry.executor.domain.payout import Payout
from refundry.executor.store import ledger
from refundry.runtime.db.database import Transaction


async def lock_payout(transaction: Transaction, shop: str, refund_key: str) -> Payout | None:
    """Locks and returns the payout that a refund's key names, if it is this shop's."""
    query = "SELECT id FROM payouts WHERE id = $1 AND shop = $2"
    payout_id = await transaction.sql.fetchval(query, payout_of(refund_key), shop)
    return await ledger.locked(transaction, payout_id) if payout_id else None
