"""The pause that follows a rebuild. It goes on record, and cannot be lifted until reconciled."""

from refundry.contracts.codes import Operation, OperationReason
from refundry.contracts.decisions import OperationDone
from refundry.contracts.payouts import PauseSet
from refundry.contracts.reconciliation import Reconciled
from refundry.decision.store.shops import LockedShop
from refundry.rules.days import start_of

_TAKE_UNRECORDED = """
    UPDATE shops SET pause_unrecorded = false, pause_sequence = $2
    WHERE id = $1 AND pause_unrecorded RETURNING true
"""
_ORDERED_SINCE = """
    SELECT true FROM shop_records
    WHERE shop = $1 AND sequence > $2 AND record ->> 'operation_id' = $3
"""


async def record_pause(shop: LockedShop) -> None:
    name, sequence = shop.context.shop, shop.next_sequence
    if not await shop.transaction.sql.fetchval(_TAKE_UNRECORDED, name, sequence):
        return
    assert shop.pause is not None
    done = OperationDone(
        sequence=sequence,
        operation_id=f"restored-{sequence}",
        operation=Operation.PAUSE,
        operator=None,
        reason=OperationReason.RESTORED,
        changed=shop.pause.reason is OperationReason.RESTORED,
    )
    await shop.record(done)
    shop.pause_sequence = sequence
    shop.transaction.publish(name, PauseSet(paused=True, sequence=sequence))


async def take_reconciliation(shop: LockedShop, run: Reconciled) -> None:
    """A run counts if it was asked for after the rebuild, and covers all that was lost."""
    pause, sql = shop.pause, shop.transaction.sql
    if pause is None or pause.reconcile_from is None or run.failure or run.source != "provider":
        return
    first = start_of(pause.reconcile_from, shop.context.time_zone)
    covers = run.period.start <= first and pause.since <= run.period.end
    if covers and await sql.fetchval(
        _ORDERED_SINCE, shop.context.shop, shop.pause_sequence, run.run_id
    ):
        shop.pause = pause.model_copy(update={"reconcile_from": None})
        update = "UPDATE shops SET pause = $2 WHERE id = $1"
        await sql.execute(update, shop.context.shop, shop.pause.model_dump_json())
