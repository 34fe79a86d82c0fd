"""Parses the many ways to write a date and time, leaving the order of day and month open."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from babel.dates import get_day_names, get_month_names

from refundry.admin.statements.cells import clean_text
from refundry.admin.statements.layouts import normalise_words

_LANGUAGES = ("en", "de", "fr", "es", "it", "nl", "pt")
_FILLERS = {"de", "of", "at", "um", "a", "st", "nd", "rd", "th", "er"}
# None for an abbreviation that several zones share.
_ZONE_HOURS = {
    "z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "mez": 1, "mesz": 2, "eet": 2, "eest": 3,
    "est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "jst": 9, "aest": 10,
    "aedt": 11, "cst": None, "cdt": None, "bst": None, "ist": None,
}  # fmt: skip
_CLOCK = re.compile(
    r"(?P<day>.+?)(?:[ ,]+(?:- )?|(?<=[0-9])t)(?P<hour>[0-9]{1,2})"
    r"(?:(?P<colon>[:h]|(?<=[0-9]{4}[ t][0-9]{2})\.)(?P<minute>[0-9]{2})"
    r"(?:[:.](?P<second>[0-9]{2})(?:[.,](?P<fraction>[0-9]{1,9}))?)?|(?= ?[ap]\.? ?m))"
    r" ?(?:(?P<half>[ap])\.? ?m\.?|uhr)? ?(?P<zone>[a-z]{1,4})?"
    r" ?(?:(?P<sign>[-+])(?P<hours>[0-9]{1,2}):?(?P<minutes>[0-5][0-9])?)?"
)
_YEAR_FIRST = re.compile(r"([0-9]{4})[-/. 年]+([0-9]{1,2})[-/. 月]+([0-9]{1,2})[.日]?")
_YEAR_LAST = re.compile(r"([0-9]{1,2})([-/. ]) ?([0-9]{1,2})\2 ?([0-9]{4}|[0-9]{2})")
_NUMBER = re.compile(r"([0-9]{5}|[0-9]{9,10}|[0-9]{13})(?:[.,]([0-9]+))?")
_COMPACT = re.compile(r"((?:19|20)[0-9]{6})t?([0-9]{6}z?)")
_SERIAL_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)


class DayCandidates(NamedTuple):
    """The dates that a text can mean, keyed by "dmy" and "mdy" where each gives a real one."""

    candidates: dict[str, date]
    dotted: bool = False
    # The first and last number, if the year has two digits and so could be either.
    ends: tuple[int, int] | None = None


def parse_date_time(cell: str) -> tuple[DayCandidates, time | None] | None:
    """Returns a cell's possible days and its time of day, or None if it is no date."""
    text = clean_text(cell).lower().replace("\u2212", "-") if len(cell) <= 64 else ""
    try:
        if number := _NUMBER.fullmatch(text):
            return _parse_serial(number[1], float(f"0.{number[2] or 0}"))
        if compact := _COMPACT.fullmatch(text):
            day, clock = _parse_day(compact[1]), time.fromisoformat(compact[2].upper())
        elif timed := _CLOCK.fullmatch(text):
            day, clock = _parse_day(timed["day"]), _parse_time(timed)
        else:
            day, clock = _parse_day(text), None
    except (ValueError, KeyError):
        return None
    return (day, clock) if day.candidates else None


def parse_clock(cell: str) -> time | None:
    """Returns a time of day that has a cell of its own, where it may be a fraction of a day."""
    text = clean_text(cell)
    if fraction := re.fullmatch(r"0(?:[.,]([0-9]+))?", text):
        return _parse_serial("40000", float(f"0.{fraction[1] or 0}"))[1] or time()
    moment = parse_date_time(f"2000-01-01 {text}") or parse_date_time(text)
    return moment[1] if moment else None


@lru_cache(maxsize=64)
def parse_zone(cell: str) -> tzinfo | None:
    """Returns the zone in `PST`, `GMT+01:00` or `Europe/Paris`, or None if it is not certain."""
    name = clean_text(cell)
    if "/" in name:
        return ZoneInfo(name) if name in available_timezones() else None
    clock = parse_clock(f"00:00 {name}")
    return clock.tzinfo if clock else None


def _parse_serial(whole: str, fraction: float) -> tuple[DayCandidates, time | None]:
    """Parses days since 1900 as spreadsheets count them, or Unix seconds or milliseconds."""
    clock: time | None
    if len(whole) == 5:
        at = _SERIAL_EPOCH + timedelta(days=int(whole), seconds=round(fraction * 86_400))
        clock = at.time() if fraction else None
    else:
        at = datetime.fromtimestamp((int(whole) + fraction) / (1000 if whole[10:] else 1), UTC)
        clock = at.timetz()
    return _unambiguous(at.year, at.month, at.day), clock


def _parse_time(timed: re.Match[str]) -> time:
    hour = int(timed["hour"])
    if timed["half"]:
        if hour > 12:
            raise ValueError("not an hour of half a day")
        hour = hour % 12 + (12 if timed["half"] == "p" else 0)
    hours = _ZONE_HOURS[timed["zone"]] if timed["zone"] else None
    zone = None if hours is None else timezone(timedelta(hours=hours))
    if timed["sign"]:
        offset = timedelta(hours=int(timed["hours"]), minutes=int(timed["minutes"] or 0))
        zone = timezone(-offset if timed["sign"] == "-" else offset)
    microsecond = int((timed["fraction"] or "")[:6].ljust(6, "0"))
    return time(hour, int(timed["minute"] or 0), int(timed["second"] or 0), microsecond, zone)


# A statement has many rows for each day.
@lru_cache(maxsize=4096)
def _parse_day(text: str) -> DayCandidates:
    if re.fullmatch(r"[0-9]{8}", text):
        return _unambiguous(int(text[:4]), int(text[4:6]), int(text[6:]))
    if parts := _YEAR_FIRST.fullmatch(text):
        return _unambiguous(*map(int, parts.groups()))
    if not (parts := _YEAR_LAST.fullmatch(text)):
        return _parse_with_month_name(text)
    first, second, year = int(parts[1]), int(parts[3]), _year(parts[4])
    candidates = {}
    for order, month, day in (("dmy", second, first), ("mdy", first, second)):
        try:
            candidates[order] = date(year, month, day)
        except ValueError:
            continue
    return DayCandidates(
        candidates, parts[2] == ".", None if parts[4][2:] else (first, int(parts[4]))
    )


def _parse_with_month_name(text: str) -> DayCandidates:
    months, weekdays = _names()
    tokens = [
        word
        for word in re.findall(r"[0-9]+|[^0-9 ]+", normalise_words(text))
        if word not in _FILLERS
    ]
    # "mar" is a month, and in three languages also a weekday.
    if len(tokens) == 4 and tokens[0] in weekdays:
        del tokens[0]
    (month,) = (months[word] for word in tokens if not word.isdigit())
    first, last = (word for word in tokens if word.isdigit())
    day, year = (last, first) if len(first) == 4 else (first, last)
    return _unambiguous(_year(year), month, int(day))


def _year(digits: str) -> int:
    return int(digits) + (2000 if len(digits) == 2 else 0)


def _unambiguous(year: int, month: int, day: int) -> DayCandidates:
    return DayCandidates(dict.fromkeys(("dmy", "mdy"), date(year, month, day)))


@cache
def _names() -> tuple[dict[str, int], set[str]]:
    months, weekdays = {"mrz": 3}, set[str]()
    for language in _LANGUAGES:
        for width in ("wide", "abbreviated"):
            for context in ("format", "stand-alone"):
                names = get_month_names(width, context, language)
                months |= {normalise_words(name): number for number, name in names.items()}
                weekdays |= set(
                    map(normalise_words, get_day_names(width, context, language).values())
                )
    return months, weekdays
