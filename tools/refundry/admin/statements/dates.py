"""When each row happened, and the span of time that a file is certain to cover."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta

from refundry.admin.statements.cells import DateCell, Unreadable, bare, shown
from refundry.admin.statements.spellings import Day, spelled
from refundry.contracts.reconciliation import Period

# No clock on Earth is further from UTC.
ZONE_DOUBT = timedelta(hours=14)
_YEARS = range(2000, 2100)
# Only the shapes that `fromisoformat` reads as a person would.
_ISO = re.compile(r"20\d\d-\d\d-\d\d[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)? ?(?:Z|[-+]\d\d:?\d\d)?")
_ORDER_NAMES = {"dmy": "day", "mdy": "month"}


class Dates:
    """Is shown all of a file's dates first, since 01/02 is settled by a 13/02 elsewhere."""

    def __init__(self, order: str | None, *, in_utc: bool) -> None:
        self._told = order
        self._in_utc = in_utc
        self._first_rows: dict[str, int] = {}
        self._short_year_ends: set[tuple[int, int]] = set()
        self._cell_past_twelfth = False
        self._last_start: str | None = None
        self._year_may_lead: bool | None = None
        # The earliest and latest moment, by whether the zone and the time of day are known.
        self._extremes: dict[tuple[bool, bool], list[datetime]] = {}

    def observe(self, row: int, cell: str) -> None:
        if isinstance(cell, DateCell):
            self._cell_past_twelfth |= int(cell[8:10]) > 12
        elif not cell[:4].isdigit():
            # The many rows of one day have nothing more to tell than the first.
            start = cell.partition(" ")[0]
            if start == self._last_start or not (moment := spelled(cell)):
                return
            day = moment[0]
            self._last_start = start if len(start) >= len("1/2/26") else None
            if len(day.readings) == 1:
                self._first_rows.setdefault(next(iter(day.readings)), row)
            if day.ends:
                self._short_year_ends.add(day.ends)

    def read(self, cell: str) -> datetime:
        """In UTC. A time without a zone is taken for UTC, and a day for its first moment."""
        if self._first_rows and isinstance(cell, DateCell):
            self._refuse_half_converted(cell)
        at, timed = self._moment(cell)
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
        """From the latest that the first row can have been, to the earliest that the last can."""
        starts, ends = [], []
        for (zoned, timed), (first, last) in self._extremes.items():
            doubt = timedelta(0) if zoned else ZONE_DOUBT
            starts.append(first + doubt + timedelta(days=0 if timed else 1))
            ends.append(last - doubt)
        if not starts or min(starts) >= max(ends):
            return None
        return Period(start=min(starts), end=max(ends))

    def _moment(self, cell: str) -> tuple[datetime, bool]:
        if _ISO.fullmatch(cell):
            with suppress(ValueError):
                return datetime.fromisoformat(cell), True
        moment = spelled(cell)
        if moment is None:
            if not bare(cell):
                raise Unreadable("the row has no date; fill it in, or remove the row")
            raise Unreadable(f"{shown(cell)} is not a date; write it like 2026-03-31 14:05")
        day, clock = self._day(cell, moment[0]), moment[1]
        if day.year not in _YEARS:
            raise Unreadable(f"{shown(cell)} falls in the year {day.year}; correct it")
        return datetime.combine(day, clock or time()), clock is not None

    def _day(self, cell: str, day: Day) -> date:
        readings = day.readings
        if self._told:
            if self._told not in readings:
                raise Unreadable(
                    f"{shown(cell)} cannot have the {_ORDER_NAMES[self._told]} first;"
                    " correct the cell or --dates"
                )
            return readings[self._told]
        if day.ends and self._year_first_is_possible():
            raise Unreadable(
                f"{shown(cell)} may start with the day or the year; pass --dates dmy if it is"
                " the day, or else write years with four digits"
            )
        if len(readings) == 1 or readings["dmy"] == readings["mdy"]:
            return next(iter(readings.values()))
        if len(self._first_rows) == 1:
            return readings[next(iter(self._first_rows))]
        if self._first_rows:
            raise Unreadable(
                f"{shown(cell)} can be read two ways, since row {self._first_rows['dmy']} has the"
                f" day first and row {self._first_rows['mdy']} the month; use one order"
                " throughout, and name it with --dates"
            )
        # No country's convention puts the month first between dots.
        if day.dotted:
            return readings["dmy"]
        raise Unreadable(
            f"{shown(cell)} may have the day or the month first, and no other date tells which;"
            " pass --dates dmy or --dates mdy"
        )

    def _year_first_is_possible(self) -> bool:
        """In dates like 26/03/05, the year is the end that varies less down the column."""
        if self._year_may_lead is None:
            firsts, lasts = zip(*self._short_year_ends or [(0, 0)], strict=True)
            steadier = max(firsts) - min(firsts) <= max(lasts) - min(lasts)
            self._year_may_lead = min(firsts) > 12 and steadier
        return self._year_may_lead

    def _refuse_half_converted(self, cell: str) -> None:
        """A spreadsheet in another locale swaps the dates that it can, and leaves the rest text."""
        if not self._cell_past_twelfth and cell[5:7] != cell[8:10]:
            raise Unreadable(
                f"a spreadsheet made this a date but left row {min(self._first_rows.values())} as"
                " text, so it may have swapped day and month; use the file as it was exported"
            )
