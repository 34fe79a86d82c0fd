"""Counts calendar days in a shop's time zone.

Windows and limits use these, not spans of 24 hours.
"""

import calendar
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo


def day_of(moment: datetime, time_zone: str) -> date:
    """Returns the calendar day on which a moment falls in this time zone."""
    return moment.astimezone(ZoneInfo(time_zone)).date()


def days_between(earlier: datetime, later: datetime, time_zone: str) -> int:
    """Counts the midnights between two moments in this time zone."""
    return (day_of(later, time_zone) - day_of(earlier, time_zone)).days


def start_of(day: date, time_zone: str) -> datetime:
    """Returns the moment, in UTC, at which a day begins in this time zone."""
    return datetime.combine(day, time(), ZoneInfo(time_zone)).astimezone(UTC)


def next_midnight(moment: datetime, time_zone: str) -> datetime:
    return start_of(day_of(moment, time_zone) + timedelta(days=1), time_zone)


def end_of_day_months_later(moment: datetime, months: int, time_zone: str) -> datetime:
    today = day_of(moment, time_zone)
    year, month = divmod(today.year * 12 + today.month - 1 + months, 12)
    day = date(year, month + 1, min(today.day, calendar.monthrange(year, month + 1)[1]))
    return start_of(day + timedelta(days=1), time_zone) - timedelta(seconds=1)
