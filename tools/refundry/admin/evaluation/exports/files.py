"""Tells from its content what kind of export a file is, and says what the exports lack."""

import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from refundry.admin.evaluation.exports.json_file import looks_like_json, read_json
from refundry.admin.evaluation.exports.table_file import TableOptions, read_table
from refundry.admin.evaluation.exports.ticket import ASSUMED_TIME_TO_SOLVE, ExportedTicket
from refundry.admin.statements import delimited, workbook
from refundry.audit.records import Progress
from refundry.contracts.documents import BadInput
from refundry.ports.helpdesk import ChangedTicket
from refundry.ports.helpdesk_records import History

MAX_FILE_BYTES = 256 * 2**20
MAX_TICKETS = 100_000
MAX_FILES_IN_ARCHIVE = 100

_ZIP = b"PK\x03\x04"
_REFUSED = {
    b"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password; save it as CSV or xlsx",
    b"%PDF": "a PDF; export the tickets as JSON or CSV",
    b"\x1f\x8b": "a gzip archive; unpack it first",
    b"<": "XML or a web page; export the tickets as JSON or CSV",
}


class ExportedTickets:
    """The tickets of some exported files, as a `TicketSource`. All are checked at once."""

    def __init__(self, paths: Sequence[Path], options: TableOptions) -> None:
        self._options = options
        self._tickets: dict[int, ExportedTicket] = {}
        for path in paths:
            try:
                for ticket in self._read(path):
                    self._add(ticket)
            except OSError as error:
                raise BadInput(f"{path}: cannot be read: {error.strerror}") from None
        names = ", ".join(map(str, paths))
        if not self._tickets:
            raise BadInput(f"{names}: holds no ticket")
        if not any(one.requester.email for one in self._tickets.values()):
            cause = "no ticket has its requester's e-mail address, which must match the order's"
            raise BadInput(f"{names}: {cause}")

    @property
    def gaps(self) -> list[str]:
        total = len(self._tickets)
        return [
            f"{count:,} of the {total:,} exported tickets: {gap}"
            for lacks, gap in self._possible_gaps()
            if (count := sum(map(bool, map(lacks, self._tickets.values()))))
        ]

    async def listed(self, progress: Progress) -> Iterable[ChangedTicket]:
        return (one.listed for one in self._tickets.values())

    async def history(self, ticket_id: int) -> History:
        return self._tickets[ticket_id].history

    def _possible_gaps(self) -> list[tuple[Callable[[ExportedTicket], object], str]]:
        options = self._options
        return [
            (
                lambda one: not (one.comments or one.description),
                (
                    "no message, so only the subject was read. Most requests are missed or"
                    " misjudged. Zendesk's CSV export never has messages; its JSON export has."
                ),
            ),
            (
                lambda one: one.description,
                "only the first message, without later replies or photos.",
            ),
            (
                lambda one: not one.requester.email,
                "no e-mail address, so the sender is not known to be the payer.",
            ),
            (
                lambda one: any(f.id == options.order_field_id for f in one.ticket.custom_fields),
                (
                    "the order number in the field is taken as the customer's, though an agent may"
                    " have filled it in."
                ),
            ),
            (
                lambda one: one.ticket.status == "solved" and not one.solved_at,
                f"no time of solving, so it is taken as {ASSUMED_TIME_TO_SOLVE.days} days later.",
            ),
            (lambda one: not one.timed, "a day without a time, which is taken as its start."),
            (lambda one: not one.zoned, f"no time zone, so it is taken as {options.time_zone}."),
        ]

    def _add(self, new: ExportedTicket) -> None:
        """Keeps the later of two exports of one ticket, or else the one with more comments."""
        old = self._tickets.setdefault(new.ticket.id, new)
        if len(self._tickets) > MAX_TICKETS:
            raise BadInput(f"{new.place}: over {MAX_TICKETS:,} tickets; export a shorter period")
        if old != new and not (old.ticket.updated_at and new.ticket.updated_at):
            cause = f"ticket {new.ticket.id} is also at {old.place}; give each ticket one row"
            raise BadInput(f"{new.place}: {cause}")
        self._tickets[new.ticket.id] = max(
            old, new, key=lambda one: (one.ticket.updated_at, len(one.comments))
        )

    def _read(self, path: Path, *, in_archive: bool = False) -> Iterator[ExportedTicket]:
        size = path.stat().st_size
        if not path.is_file():
            raise BadInput(f"{path}: not a regular file; name the export itself")
        _check_size(path, size)
        with path.open("rb") as file:
            start = file.read(4096)
        for signature, cause in _REFUSED.items():
            if start.startswith(signature):
                raise BadInput(f"{path}: {cause}")
        if start.startswith(_ZIP):
            if in_archive:
                raise BadInput(f"{path}: a workbook or archive inside an archive; unpack it first")
            yield from self._read_archive(path)
        elif looks_like_json(start):
            if self._options.order_column:
                raise BadInput(f"{path}: --order-field: for JSON, give the field's numeric id")
            yield from read_json(path)
        else:
            yield from read_table(delimited.candidate_tables(path, has_prose=True), self._options)

    def _read_archive(self, path: Path) -> Iterator[ExportedTicket]:
        """Reads a workbook, or each file of a zip archive, as which Zendesk sends an export."""
        try:
            with zipfile.ZipFile(path) as archive:
                if "[Content_Types].xml" in archive.namelist():
                    with workbook.sheets(path) as sheets:
                        yield from read_table(sheets, self._options)
                    return
                members = [one for one in archive.infolist() if _is_content(one)]
                if len(members) > MAX_FILES_IN_ARCHIVE:
                    raise BadInput(f"{path}: holds over {MAX_FILES_IN_ARCHIVE} files")
                _check_size(f"{path}, unpacked", sum(one.file_size for one in members))
                for member in members:
                    yield from self._read_member(archive, member, f"{path}, {member.filename!r}")
        # A password is a RuntimeError, and so is an unknown way of packing.
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError):
            cause = "a zip archive that is damaged or has a password; download or unpack it again"
            raise BadInput(f"{path}: {cause}") from None

    def _read_member(
        self, archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str
    ) -> Iterator[ExportedTicket]:
        with TemporaryDirectory() as folder:
            copy = Path(folder) / "export"
            with archive.open(member) as packed, copy.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
            try:
                for one in self._read(copy, in_archive=True):
                    yield replace(one, place=one.place.replace(str(copy), name))
            except BadInput as error:
                raise BadInput(str(error).replace(str(copy), name)) from None


def _is_content(member: zipfile.ZipInfo) -> bool:
    """Whether it is a file, other than the hidden ones that macOS adds."""
    return bool(member.file_size) and not Path(member.filename).name.startswith(".")


def _check_size(name: object, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise BadInput(
            f"{name}: larger than {MAX_FILE_BYTES // 2**20} MiB; export shorter periods, and give"
            " each file with its own --tickets"
        )
