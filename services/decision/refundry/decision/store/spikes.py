"""Counts refunds by when they were asked for, so that working off a backlog is no spike."""

from datetime import datetime, timedelta
from typing import NamedTuple

from refundry.contracts.alerts import SpikeAlert
from refundry.contracts.codes import Operation, OperationReason
from refundry.contracts.decisions import OperationDone
from refundry.contracts.money import Money
from refundry.contracts.operations import Spike
from refundry.decision.store.shops import LockedShop
from refundry.rules import spike
from refundry.rules.days import day_of
from refundry.runtime.telemetry.logs import log

_TOTALS = "SELECT * FROM asked_between($1, $2, $3, $4) AS recent, asked_between($1, $2, $5, $6)"


class _Window(NamedTuple):
    start: datetime
    end: datetime
    currency: str


class SpikeCounter:
    """Finds spikes for the decisions of one transaction, and reads each window once."""

    def __init__(self, shop: LockedShop) -> None:
        self._shop = shop
        self._totals: dict[_Window, tuple[int, int]] = {}

    async def find_spike(self, asked_at: datetime, amount: Money) -> Spike | None:
        """Returns the spike that paying this amount would be part of, if any."""
        shop, began, currency = self._shop, self._shop.first_payout_at, amount.currency
        # Whoever resumed has seen all that was asked for until then.
        if began is None or shop.now - began < spike.BASELINE or asked_at <= shop.resumed_at:
            return None
        # Requests are not decided in exactly the order in which they were made. Those of one
        # minute share a window.
        end = asked_at.replace(second=0, microsecond=0) + timedelta(minutes=2)
        start = end - spike.WINDOW
        hour = _Window(max(start, shop.resumed_at), end, currency)
        week = _Window(start - spike.BASELINE, start, currency)
        if hour not in self._totals:
            (row,) = await shop.transaction.sql.fetch(
                _TOTALS, shop.context.shop, currency, hour.start, hour.end, week.start, week.end
            )
            self._totals |= {hour: (row[0], row[1]), week: (row[2], row[3])}
        (count, minor), (week_count, week_minor) = self._totals[hour], self._totals[week]
        recent = Spike(
            count=count + 1,
            amount=Money(minor=minor, currency=currency) + amount,
            week_count=week_count,
            week_amount=Money(minor=week_minor, currency=currency),
        )
        terms = shop.context.policy.spike_terms(day_of(shop.now, shop.context.time_zone))
        return recent if spike.is_spike(recent, shop.now - began, terms) else None

    def add(self, asked_at: datetime, amount: Money) -> None:
        """Counts a new payout in the windows that have been read."""
        for window, (count, minor) in self._totals.items():
            if amount and window.start < asked_at <= window.end:
                more = amount.minor if amount.currency == window.currency else 0
                self._totals[window] = count + 1, minor + more


async def pause_for_spike(shop: LockedShop, spike: Spike) -> None:
    """Pauses the shop's payouts, and alerts its owners."""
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
