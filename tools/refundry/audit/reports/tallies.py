"""What one case adds to its shop's figures, and on which days. No I/O.

The archive takes a case's old marks away and adds its new ones, so no report reads every case.
"""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from refundry.audit.reports.summary import ENDED, Grant, Summary
from refundry.contracts.codes import State
from refundry.contracts.disputes import DisputeStatus
from refundry.contracts.money import Money
from refundry.rules.days import day_of

EARLY_MESSAGES = 4


class Mark(NamedTuple):
    """One more of something. `total` is in minor units if there is a currency, else seconds."""

    day: date
    name: str
    currency: str = ""
    total: int = 0


def marks_of(case: Summary) -> Iterator[Mark]:
    if case.dispute:
        status = case.dispute.status
        if case.dispute_ended_on and status in (DisputeStatus.WON, DisputeStatus.LOST):
            yield Mark(case.dispute_ended_on, f"dispute_{status}")
    elif case.shadow:
        if case.shadow.solved_on:
            names = {True: "shadow_agreed", False: "shadow_differed", None: "shadow_not_compared"}
            yield Mark(case.shadow.solved_on, names[case.shadow.agreed])
    else:
        yield from _conversation(case)
        for payout_id, grant in case.grants.items():
            yield from _payout(grant, case.standing(payout_id), case.status(payout_id).resolved)


def _conversation(case: Summary) -> Iterator[Mark]:
    if case.opened_at is None or case.since is None:
        return
    yield Mark(day_of(case.opened_at, case.time_zone), "opened")
    if case.gated_on:
        yield Mark(case.gated_on, "gated")
        if case.handed_over_cleanly:
            yield Mark(case.gated_on, "handed_over_cleanly")
    if case.daily_limit_on:
        yield Mark(case.daily_limit_on, "daily_limit")
    if case.state in ENDED:
        day = day_of(case.since, case.time_zone)
        seconds = max(0, round((case.since - case.opened_at).total_seconds()))
        yield Mark(day, "ended", total=seconds)
        # A customer who stopped answering was not helped, so that saves nobody's time.
        if case.state is not State.CLOSED and not case.met_a_person:
            yield Mark(day, "alone", total=seconds)


def _payout(grant: Grant, standing: Money | None, resolved: bool) -> Iterator[Mark]:
    if standing is None:
        yield Mark(grant.day, "not_paid")
        return
    yield Mark(grant.day, "used", standing.currency, standing.minor)
    if grant.form is None:
        return
    band = "no_band" if grant.band is None else f"band_{grant.band}"
    for name in (band, grant.form):
        yield Mark(grant.day, name, standing.currency, standing.minor)
    flags = {
        "in_flight": not resolved,
        "no_reason_code": grant.reason_code is None,
        "unpaid_order": not grant.on_paid_order,
        "unverified": not grant.to_verified_payer,
        "repeat_customer": grant.to_repeat_customer,
        "early": grant.form == "cash" and grant.messages <= EARLY_MESSAGES,
    }
    yield from (Mark(grant.day, name) for name, applies in flags.items() if applies)
