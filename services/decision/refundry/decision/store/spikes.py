"""Counts refunds by when they were asked for, so that working off a backlog is no spike."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from refundry.contracts.codes import Operation, OperationReason
from refundry.contracts.decisions import OperationDone
from refundry.contracts.money import Money
from refundry.contracts.notices import SpikeAlert
from refundry.contracts.operations import Spike
from refundry.decision.store.shops import LockedShop
from refundry.rules import spike
from refundry.rules.days import day_of
from refundry.runtime.db.database import Sql, Transaction
from refundry.runtime.telemetry.logs import log

_TOTAL = """
    SELECT count(*), coalesce(sum(minor) FILTER (WHERE currency = $4), 0)::bigint AS minor
    FROM payouts WHERE shop = $1 AND asked_at > $2 AND asked_at <= $3
        AND status <> 'voided' AND ordered > 0
"""


class _Window(NamedTuple):
    shop: str
    start: datetime
    end: datetime
    currency: str


async def find_spike(shop: LockedShop, asked_at: datetime, amount: Money) -> Spike | None:
    transaction, context = shop.transaction, shop.context
    began = await transaction.recall(_beginnings, context.shop)
    # Whoever resumed has seen all that was asked for until then.
    if began is None or shop.now - began < spike.BASELINE or asked_at <= shop.resumed_at:
        return None

    async def between(start: datetime, end: datetime) -> tuple[int, Money]:
        return await transaction.recall(_totals, _Window(context.shop, start, end, amount.currency))

    # Requests are not decided in exactly the order in which they were made. Those of one minute
    # share a window, so that it is counted once for all of them.
    end = asked_at.replace(second=0, microsecond=0) + timedelta(minutes=2)
    start = end - spike.WINDOW
    count, total = await between(max(start, shop.resumed_at), end)
    terms = context.policy.spike_terms(day_of(shop.now, context.time_zone))
    if count + 1 < terms.floor:
        return None
    week_count, week_total = await between(start - spike.BASELINE, start)
    recent = Spike(
        count=count + 1, amount=total + amount, week_count=week_count, week_amount=week_total
    )
    return recent if spike.is_spike(recent, shop.now - began, terms) else None


def count_in(transaction: Transaction, shop: str, asked_at: datetime, amount: Money) -> None:
    """Adds a new payout to the windows that this transaction has counted."""
    totals = transaction.recalled(_totals)
    for window, (count, total) in totals.items():
        if amount and window.shop == shop and window.start < asked_at <= window.end:
            same_currency = amount.currency == window.currency
            totals[window] = count + 1, total + amount if same_currency else total


def forget(transaction: Transaction) -> None:
    transaction.recalled(_totals).clear()


async def _beginnings(sql: Sql, shops: Sequence[str]) -> dict[str, datetime | None]:
    first = "SELECT issued_at FROM payouts WHERE shop = $1 ORDER BY issued_at LIMIT 1"
    return {shop: await sql.fetchval(first, shop) for shop in shops}


async def _totals(sql: Sql, windows: Sequence[_Window]) -> dict[_Window, tuple[int, Money]]:
    totals = {}
    for window in windows:
        ((count, minor),) = await sql.fetch(_TOTAL, *window)
        totals[window] = count, Money(minor=minor, currency=window.currency)
    return totals


async def pause_for_spike(shop: LockedShop, spike: Spike) -> None:
    done = OperationDone(
        sequence=shop.next_sequence,
        operation_id=f"spike-{shop.next_sequence}",
        operation=Operation.PAUSE,
        operator=None,
        reason=OperationReason.SPIKE,
        changed=True,
        spike=spike,
    )
    await shop.record(done)
    await shop.set_pause(done, paused=True)
    alert = SpikeAlert(sequence=done.sequence, spike=spike, owners=shop.context.reviewers.owners)
    shop.transaction.publish(shop.context.shop, alert)
    log.warning("paused_for_spike", shop=shop.context.shop, count=spike.count)
