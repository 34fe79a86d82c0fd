"""Tells a sudden rush of refunds from a shop's ordinary rate."""

from datetime import timedelta

from refundry.contracts.operations import Spike
from refundry.rules.terms import SpikeTerms

WINDOW = timedelta(hours=1)
BASELINE = timedelta(days=7)
_WINDOWS_IN_BASELINE = BASELINE // WINDOW


def is_spike(recent: Spike, history: timedelta, terms: SpikeTerms) -> bool:
    """Returns whether the last hour's refunds are far above the week's rate.

    `recent` includes the refund being asked for. `history` is the age of the shop's record.
    """
    if history < BASELINE or recent.count < terms.floor:
        return False
    count_is_high = recent.count * _WINDOWS_IN_BASELINE > terms.factor * recent.week_count
    # A currency with no past has no usual amount; its refunds still add to the count.
    amount_is_high = bool(recent.week_amount) and (
        recent.amount.minor * _WINDOWS_IN_BASELINE > terms.factor * recent.week_amount.minor
    )
    return count_is_high or amount_is_high
