"""Parses a file's dates, and works out the span of time that it is certain to cover."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from refundry.admin.statements.cells import DateCell, InvalidCell, clean_text, quote_if_safe
from refundry.admin.statements.date_formats import DayCandidates, parse_date_time
from refundry.contracts.reconciliation import Period

# No clock on Earth is further from UTC.
MAX_ZONE_OFFSET = timedelta(hours=14)
_YEARS = range(2000, 2100)
# Only the shapes that `fromisoformat` reads as a person would.
_ISO = re.compile(r"20\d\d-\d\d-\d\d[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)? ?(?:Z|[-+]\d\d:?\d\d)?")
_ORDER_NAMES = {"dmy": "day", "mdy": "month"}


class DateParser:
    """Parses a file's dates, once it has observed them all: 13/02 settles an 01/02."""

    def __init__(self, order: str | None, *, in_utc: bool) -> None:
        self._hint = order
        self._in_utc = in_utc
        self._first_rows: dict[str, int] = {}
        self._short_year_ends: set[tuple[int, int]] = set()
        self._has_date_cell_after_12th = False
        self._last_start: str | None = None
        self._year_may_lead: bool | None = None
        # The earliest and latest moment, by whether the zone and the time of day are known.
        self._extremes: dict[tuple[bool, bool], list[datetime]] = {}

    def observe(self, row: int, cell: str) -> None:
        """Notes what a cell shows about the order of day, month and year."""
        if isinstance(cell, DateCell):
            self._has_date_cell_after_12th |= int(cell[8:10]) > 12
        elif not cell[:4].isdigit():
            # The many rows of one day have nothing more to tell than the first.
            start = cell.partition(" ")[0]
            if start == self._last_start or not (moment := parse_date_time(cell)):
                return
            day = moment[0]
            self._last_start = start if len(start) >= len("1/2/26") else None
            if len(day.candidates) == 1:
                self._first_rows.setdefault(next(iter(day.candidates)), row)
            if day.ends:
                self._short_year_ends.add(day.ends)

    def read(self, cell: str, clock: time | None = None, zone: tzinfo | None = None) -> datetime:
        """Returns the moment in UTC, which is assumed if there is no zone. A day is its start.

        Some layouts give the time of day and the zone in cells of their own.
        """
        if self._first_rows and isinstance(cell, DateCell):
            self._refuse_half_converted(cell)
        at, timed = self._parse(cell)
        if clock is not None:
            at, timed = datetime.combine(at, clock), True
        if zone and not at.tzinfo:
            at = at.replace(tzinfo=zone)
        zoned = at.tzinfo is not None
        at = at.astimezone(UTC) if zoned else datetime.combine(at, at.time(), UTC)
        known = (zoned or self._in_utc, timed)
        extremes = self._extremes.get(known)
        if extremes is None:
            self._extremes[known] = [at, at]
        elif at < extremes[0]:
            extremes[0] = at
        elif at > extremes[1]:
            extremes[1] = at
        return at

    def covered(self) -> Period | None:
        """Returns the span from the latest the first row can be to the earliest the last can be."""
        starts, ends = [], []
        for (zoned, timed), (first, last) in self._extremes.items():
            margin = timedelta(0) if zoned else MAX_ZONE_OFFSET
            starts.append(first + margin + timedelta(days=0 if timed else 1))
            ends.append(last - margin)
        if not starts or min(starts) >= max(ends):
            return None
        return Period(start=min(starts), end=max(ends))

    def _parse(self, cell: str) -> tuple[datetime, bool]:
        if _ISO.fullmatch(cell):
            with suppress(ValueError):
                return datetime.fromisoformat(cell), True
        moment = parse_date_time(cell)
        if moment is None:
            if not clean_text(cell):
                raise InvalidCell("the row has no date; fill it in, or remove the row")
            raise InvalidCell(
                f"{quote_if_safe(cell)} is not a date; write it like 2026-03-31 14:05"
            )
        day, clock = self._parse_day(cell, moment[0]), moment[1]
        if day.year not in _YEARS:
            raise InvalidCell(f"{quote_if_safe(cell)} falls in the year {day.year}; correct it")
        return datetime.combine(day, clock or time()), clock is not None

    def _parse_day(self, cell: str, day: DayCandidates) -> date:
        candidates = day.candidates
        if self._hint:
            if self._hint not in candidates:
                raise InvalidCell(
                    f"{quote_if_safe(cell)} cannot have the {_ORDER_NAMES[self._hint]} first;"
                    " correct the cell or --dates"
                )
            return candidates[self._hint]
        if day.ends and self._year_first_is_possible():
            raise InvalidCell(
                f"{quote_if_safe(cell)} may start with the day or the year; pass --dates dmy"
                " if it is the day, or else write years with four digits"
            )
        if len(candidates) == 1 or candidates["dmy"] == candidates["mdy"]:
            return next(iter(candidates.values()))
        if len(self._first_rows) == 1:
            return candidates[next(iter(self._first_rows))]
        if self._first_rows:
            raise InvalidCell(
                f"{quote_if_safe(cell)} can be read two ways, since row {self._first_rows['dmy']}"
                f" has the day first and row {self._first_rows['mdy']} the month; use one order"
                " throughout, and name it with --dates"
            )
        # No country's convention puts the month first between dots.
        if day.dotted:
            return candidates["dmy"]
        raise InvalidCell(
            f"{quote_if_safe(cell)} may have the day or the month first, and no other date"
            " tells which; pass --dates dmy or --dates mdy"
        )

    def _year_first_is_possible(self) -> bool:
        """Tells whether 26/03/05 may start with its year: the end that varies less by row."""
        if self._year_may_lead is None:
            firsts, lasts = zip(*self._short_year_ends or [(0, 0)], strict=True)
            steadier = max(firsts) - min(firsts) <= max(lasts) - min(lasts)
            self._year_may_lead = min(firsts) > 12 and steadier
        return self._year_may_lead

    def _refuse_half_converted(self, cell: str) -> None:
        """Refuses a column where a spreadsheet may have swapped some dates and left others text."""
        if not self._has_date_cell_after_12th and cell[5:7] != cell[8:10]:
            raise InvalidCell(
                f"a spreadsheet made this a date but left row {min(self._first_rows.values())} as"
                " text, so it may have swapped day and month; use the file as it was exported"
            )
