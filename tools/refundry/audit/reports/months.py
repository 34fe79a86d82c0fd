"""Reads the calendar month that `--month` names."""

import calendar
import re
from dataclasses import dataclass
from datetime import date
from typing import Self

from refundry.contracts.documents import BadInput


@dataclass(frozen=True)
class Month:
    """Represents one calendar month."""

    first_day: date

    @classmethod
    def read(cls, typed: str) -> Self:
        if not (match := re.fullmatch(r"(2[0-9]{3})-(0?[1-9]|1[0-2])", typed.strip())):
            raise BadInput("--month: write the year and the month, like 2027-01")
        return cls(date(int(match[1]), int(match[2]), 1))

    @property
    def last_day(self) -> date:
        day = self.first_day
        return day.replace(day=calendar.monthrange(day.year, day.month)[1])

    def __str__(self) -> str:
        return f"{self.first_day:%Y-%m}"
