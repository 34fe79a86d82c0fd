"""Reads tickets from a table, one to a row: Zendesk's CSV export, or a plain CSV or workbook."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time
from email.utils import parseaddr
from zoneinfo import ZoneInfo

from refundry.admin.evaluation.exports.ticket import ExportedTicket
from refundry.admin.statements.cells import InvalidCell, Row, Table, clean_text, quote_if_safe
from refundry.admin.statements.date_formats import parse_date_time
from refundry.admin.statements.dates import DateParser
from refundry.admin.statements.layouts import normalise_words
from refundry.contracts.documents import BadInput
from refundry.ports.helpdesk_records import FieldValue, Ticket, User

# For each meaning, the headers that have it. Where a file has several, the first is taken.
_HEADERS = {
    "id": ("ticket id", "id", "ticket", "ticket number"),
    "email": ("requester email", "email", "e mail", "customer email", "email address"),
    "created_at": ("created at", "created", "date"),
    "text": ("text", "message", "description", "body"),
    "subject": ("subject",),
    "order": ("order", "order number", "order id", "order no"),
    "status": ("status",),
    "solved_at": ("solved at", "solved"),
    "name": ("requester", "name"),
    "tags": ("tags",),
}
_EXPECTED = "a table of tickets needs the columns created_at and email, and text or subject"
# Zendesk adds a custom field's type to its name: "Order number [txt]".
_FIELD_TYPE = re.compile(r"\[\w+\]\s*$")
_TICKET_ID = re.compile(r"#?([1-9][0-9]{0,14}|[1-9][0-9]{0,2}(?:[,. '][0-9]{3}){1,4})(?:[.,]00?)?")
_SOLVED = ("solved", "closed", "resolved")
_UNSOLVED = ("new", "open", "pending", "hold", "on hold", "deleted")
_EMPTY = ("", "-", "n/a", "null")


@dataclass(frozen=True)
class TableOptions:
    """What a table does not say of itself."""

    time_zone: str
    # The ticket field in which the order's column is passed on.
    order_field_id: int
    order_column: str | None = None
    dates: str | None = None


def read_table(tables: Iterable[Table], options: TableOptions) -> Iterator[ExportedTicket]:
    """Yields the tickets of the first table that has a known header. Raises BadInput."""
    table, (header_row, header), columns = _find_header(tables, options.order_column)
    reader = _RowReader(columns, len(header), options)

    def rows() -> Iterator[Row]:
        found = table.rows_after(header_row, lambda _: None)
        return (row for row in found if any(map(str.strip, row[1])) and row[1] != header)

    for number, cells in rows():
        reader.observe(number, cells)
    for number, cells in rows():
        place = f"{table.name}, row {number}"
        try:
            yield reader.ticket(number, cells, place)
        except InvalidCell as cause:
            raise BadInput(f"{place}: {cause}") from None


def _find_header(
    tables: Iterable[Table], order_column: str | None
) -> tuple[Table, Row, dict[str, int]]:
    headers = _HEADERS | ({"order": (_name(order_column),)} if order_column else {})
    nearest = (0, "")
    for table in tables:
        nearest = max(
            nearest, (1, f"{table.name}: it does not start as JSON does, and no header was found")
        )
        for number, cells in table.top:
            names, place = list(map(_name, cells)), f"{table.name}, row {number}"
            found = {key: [n for n in known if n in names] for key, known in headers.items()}
            columns = {key: names.index(there[0]) for key, there in found.items() if there}
            missing = [key for key in ("created_at", "email") if key not in columns]
            missing += ["text or subject"] * columns.keys().isdisjoint({"text", "subject"})
            if missing:
                if len(columns) > nearest[0]:
                    nearest = len(columns), f"{place}: no column for {', nor for '.join(missing)}"
                continue
            if order_column and "order" not in columns:
                raise BadInput(f"{place}: --order-field: no column is named {order_column}")
            if twice := [names[at] for at in columns.values() if names.count(names[at]) > 1]:
                raise BadInput(f"{place}: two columns are named {twice[0]}; rename one")
            return table, (number, cells), columns
    raise BadInput(f"{nearest[1]}; {_EXPECTED}")


def _name(header: str) -> str:
    words = re.sub("(?<=[a-z])(?=[A-Z])", " ", _FIELD_TYPE.sub("", header[:200]))
    return normalise_words(words)


class _RowReader:
    """Reads rows by their header, once it has observed all their dates."""

    def __init__(self, columns: dict[str, int], width: int, options: TableOptions) -> None:
        self._columns, self._width, self._options = columns, width, options
        self._dates = DateParser(options.dates, in_utc=False)

    def observe(self, number: int, cells: list[str]) -> None:
        for key in ("created_at", "solved_at"):
            self._dates.observe(number, self._cell(cells, key))

    def ticket(self, number: int, cells: list[str], place: str) -> ExportedTicket:
        if any(map(str.strip, cells[self._width :])):
            raise InvalidCell("more cells than the header has; put text in quotation marks")
        created_at = self._moment(cells, "created_at")
        solved_at = self._moment(cells, "solved_at") if self._word(cells, "solved_at") else None
        clock = self._clock(cells, "created_at")
        requester = User(id=1, name=self._word(cells, "name"), email=self._email(cells))
        order = FieldValue(id=self._options.order_field_id, value=self._word(cells, "order"))
        ticket = Ticket(
            id=self._id(cells) if "id" in self._columns else number,
            status=self._status(cells, solved_at),
            requester_id=requester.id,
            updated_at="",
            subject=self._word(cells, "subject"),
            tags=tuple(self._word(cells, "tags").replace(",", " ").split()),
            custom_fields=(order,) if order.value else (),
        )
        return ExportedTicket(
            ticket,
            requester,
            created_at,
            solved_at,
            str(self._cell(cells, "text")).strip(),
            timed=clock is not None,
            zoned=clock is not None and clock.tzinfo is not None,
            place=place,
        )

    def _cell(self, cells: list[str], key: str) -> str:
        at = self._columns.get(key, len(cells))
        return cells[at] if at < len(cells) else ""

    def _word(self, cells: list[str], key: str) -> str:
        text = clean_text(self._cell(cells, key))
        return "" if text.casefold() in _EMPTY else text

    def _moment(self, cells: list[str], key: str) -> datetime:
        try:
            moment = self._dates.read(self._cell(cells, key))
        except InvalidCell as cause:
            raise InvalidCell(f"{key}: {cause}") from None
        clock = self._clock(cells, key)
        if clock and clock.tzinfo:
            return moment
        return moment.replace(tzinfo=ZoneInfo(self._options.time_zone)).astimezone(UTC)

    def _clock(self, cells: list[str], key: str) -> time | None:
        parsed = parse_date_time(self._cell(cells, key))
        return parsed[1] if parsed else None

    def _email(self, cells: list[str]) -> str:
        cell = self._word(cells, "email")
        address = parseaddr(cell[:500].removeprefix("mailto:"))[1]
        if cell and "@" not in address:
            raise InvalidCell("email: not one e-mail address; correct the cell, or empty it")
        return address

    def _id(self, cells: list[str]) -> int:
        if found := _TICKET_ID.fullmatch(cell := self._word(cells, "id").lstrip("0")):
            return int(re.sub(r"\D", "", found[1]))
        raise InvalidCell(
            f"id: {quote_if_safe(cell)} is not a ticket's number; correct it, or remove the"
            " column to have tickets named by their rows"
        )

    def _status(self, cells: list[str], solved_at: datetime | None) -> str:
        if "status" not in self._columns:
            return "solved" if solved_at or "solved_at" not in self._columns else "open"
        status = normalise_words(self._word(cells, "status"))
        if status in _UNSOLVED:
            return status
        # A status of the account's own, or in its language, shows by its date.
        if status in _SOLVED or solved_at:
            return "solved"
        if "solved_at" in self._columns:
            return "open"
        known = ", ".join(_SOLVED + _UNSOLVED)
        raise InvalidCell(f"status: not one of {known}; correct it, or remove the column")
