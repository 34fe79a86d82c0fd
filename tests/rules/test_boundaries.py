"""Every amount and every day count, on both sides."""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from refundry.contracts.money import Money
from refundry.contracts.operations import Spike
from refundry.rules.days import next_midnight
from refundry.rules.spike import is_spike
from refundry.rules.verdict import decide
from tests.builders import NOW, a_past_payout, a_policy, a_refund, ago, an_order, facts_of, usd

ROOMY = {"per_customer": "99999", "per_day": "99999"}
ZONE = "America/New_York"
CLAIM = {"reason": "service_failed"}


@pytest.mark.parametrize(
    ("total", "band", "reasons"),
    [
        ("0.01", 0, ()),
        ("50.00", 0, ()),
        ("50.01", 1, ()),
        ("249.99", 1, ()),
        ("250.00", 2, ("needs_approval",)),
        ("1000.00", 2, ("needs_approval",)),
        ("1000.01", 3, ("needs_owner",)),
    ],
)
def test_bands(total, band, reasons):
    verdict = decide(facts_of(an_order(total)), a_policy(limits=ROOMY))
    assert (verdict.proposal.band, verdict.reasons) == (band, reasons)


@pytest.mark.parametrize(("total", "band"), [("200.00", 1), ("200.01", 2)])
def test_band_one_can_include_its_limit(total, band):
    policy = a_policy(limits={"band_1": "200", "band_1_inclusive": True})
    assert decide(facts_of(an_order(total)), policy).proposal.band == band


@pytest.mark.parametrize(("total", "band"), [("50.00", 0), ("50.01", 2)])
def test_band_zero_has_no_age(total, band):
    order = an_order(total, fulfilment="delivered", fulfilled_at=ago(20))
    assert (
        decide(facts_of(order, claim=CLAIM), a_policy("home-services", offers=[])).proposal.band
        == band
    )


@pytest.mark.parametrize(("today", "reasons"), [("2455.00", ()), ("2455.01", ("daily_limit",))])
def test_the_daily_limit_counts_the_refund_asked_for(today, reasons):
    assert decide(facts_of(usage={"today": usd(today)}), a_policy()).reasons == reasons


@pytest.mark.parametrize(("outside", "reasons"), [("55.00", ()), ("55.01", ("customer_limit",))])
def test_the_customer_limit_adds_ours_and_theirs_and_this(outside, reasons):
    facts = facts_of(usage={"payouts": [a_past_payout("200")]}, other_refunds=[a_refund(outside)])
    assert decide(facts, a_policy(limits={"repeat_customer": "allow"})).reasons == reasons


def withdrawal_applies(then, now):
    verdict = decide(facts_of(an_order(paid=then), asked=now, time_zone=ZONE), a_policy())
    return verdict.state == "executing"


def served(then, now):
    order = an_order("100", paid=then, fulfilment="delivered", fulfilled_at=then)
    return decide(
        facts_of(order, claim=CLAIM, asked=now, time_zone=ZONE),
        a_policy("home-services", offers=[]),
    )


def band_one_applies(then, now):
    return served(then, now).proposal.band == 1


def service_failed_applies(then, now):
    return served(then, now).proposal.rule == "service_failed"


def earlier_refund_counts(then, now):
    facts = facts_of(
        an_order(paid=now), asked=now, time_zone=ZONE, other_refunds=[a_refund("1", at=then)]
    )
    return "repeat_customer" in decide(facts, a_policy()).reasons


@pytest.mark.parametrize(
    ("holds", "days"),
    [
        (withdrawal_applies, 7),
        (band_one_applies, 14),
        (service_failed_applies, 30),
        (earlier_refund_counts, 90),
    ],
)
# Clocks in New York go forward on 8 March 2026, and back on 1 November.
@pytest.mark.parametrize(
    "last_day",
    [date(2026, 7, 20), date(2026, 3, 8), date(2026, 3, 10), date(2026, 11, 1), date(2026, 11, 3)],
)
@pytest.mark.parametrize("time_then", [time(0, 0), time(23, 59, 59)])
def test_a_window_ends_at_the_shops_midnight(holds, days, last_day, time_then):
    then = datetime.combine(last_day - timedelta(days=days), time_then, ZoneInfo(ZONE))
    midnight = datetime.combine(last_day + timedelta(days=1), time(), ZoneInfo(ZONE)).astimezone(
        UTC
    )
    assert holds(then.astimezone(UTC), midnight - timedelta(seconds=1))
    assert not holds(then.astimezone(UTC), midnight)


def test_a_window_is_judged_at_the_first_request():
    facts = facts_of(an_order(paid=ago(12)), asked=ago(5), now=NOW)
    assert decide(facts, a_policy()).state == "executing"


@pytest.mark.parametrize(("day", "hours"), [(date(2026, 3, 8), 23), (date(2026, 11, 1), 25)])
def test_the_daily_limit_lifts_at_midnight_however_long_the_day(day, hours):
    start = datetime.combine(day, time(), ZoneInfo(ZONE)).astimezone(UTC)
    assert next_midnight(start, ZONE) - start == timedelta(hours=hours)


@pytest.mark.parametrize(
    ("moment", "raised"),
    [
        ("2026-11-27T04:59:59Z", False),
        ("2026-11-27T05:00:00Z", True),
        ("2026-12-01T04:59:59Z", True),
        ("2026-12-01T05:00:00Z", False),
    ],
)
def test_an_override_covers_whole_days_in_the_shops_time_zone(moment, raised):
    sale = {"first_day": "2026-11-27", "last_day": "2026-11-30", "per_day": "9000"}
    now = datetime.fromisoformat(moment)
    facts = facts_of(an_order(paid=now), asked=now, time_zone=ZONE, usage={"today": usd("2500")})
    assert decide(facts, a_policy(overrides=[sale])).reasons == (() if raised else ("daily_limit",))


WEEK = timedelta(days=7)


@pytest.mark.parametrize(
    ("count", "minor", "week_count", "week_minor", "history", "spike"),
    [
        (19, 19, 1, 1, WEEK, False),
        (20, 20, 1, 1, WEEK, True),
        (20, 20, 1, 1, WEEK - timedelta(seconds=1), False),
        # Ten an hour is usual, so fifty is five times that and no more.
        (50, 50, 1680, 10**6, WEEK, False),
        (51, 51, 1680, 10**6, WEEK, True),
        (20, 5000, 1680, 168_000, WEEK, False),
        (20, 5001, 1680, 168_000, WEEK, True),
    ],
)
def test_a_spike_needs_a_baseline_a_floor_and_a_multiple(
    count, minor, week_count, week_minor, history, spike
):
    amount, week_amount = (Money(minor=m, currency="USD") for m in (minor, week_minor))
    recent = Spike(count=count, amount=amount, week_count=week_count, week_amount=week_amount)
    assert is_spike(recent, history, a_policy().spike) is spike


def test_an_override_raises_the_spike_threshold_for_its_days_only():
    sale = {"first_day": "2026-11-27", "last_day": "2026-11-27", "spike_factor": "40"}
    policy = a_policy(overrides=[sale])
    factors = [policy.spike_terms(date(2026, 11, day)).factor for day in (26, 27, 28)]
    assert factors == [5, 40, 5]
