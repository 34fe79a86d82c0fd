"""Says what a shop's pause, and the passing of time, do to a payout that has not been sent."""

from datetime import datetime, timedelta

from refundry.contracts.payouts import ActionOrdered, PauseSet, VoidCause
from refundry.executor.domain.payout import Payout

NEVER_PAUSED = PauseSet(paused=False, sequence=0)
# Long enough for a weekend. After that the decision is too old to act on.
KEPT_FOR = timedelta(days=3)


def stops(pause: PauseSet, command: ActionOrdered) -> bool:
    """Says whether a pause stops a command. One that decision had seen lifted does not."""
    return pause.paused and pause.sequence > command.pause_seen


def reason_to_void(
    payout: Payout, pause: PauseSet, now: datetime, queued_for: timedelta, expiry: timedelta
) -> VoidCause | None:
    """Returns why the payout must not be sent, now or later, whatever its order shows."""
    stopped, age = stops(pause, payout.command), now - payout.command.issued_at
    # The refund of a change that has been made is owed, whatever is said afterwards.
    if payout.recalled and not payout.change_is_done:
        return VoidCause.RECALLED
    if stopped and not pause.keeps_payouts:
        return VoidCause.PAUSED
    if stopped or payout.kept:
        return VoidCause.EXPIRED if age > KEPT_FOR else None
    # The money that follows a deed has its own time, however long the deed took to confirm.
    return VoidCause.EXPIRED if (queued_for if payout.change_is_done else age) > expiry else None
