"""Reads tickets from JSON: Zendesk's export, with one on each line, or its API's answers."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, Field, TypeAdapter

from refundry.admin.evaluation.exports.ticket import ExportedTicket
from refundry.contracts.base import Record, ZendeskId
from refundry.contracts.documents import BadInput, validation_errors_as_bad_input
from refundry.ports.helpdesk_records import (
    Attachment,
    Audit,
    AuditEvent,
    AuditMetadata,
    FieldValue,
    Ticket,
    User,
    Via,
)

_Moment = Annotated[
    AwareDatetime, Field(ge=datetime(2000, 1, 1, tzinfo=UTC), lt=datetime(2100, 1, 1, tzinfo=UTC))
]
_NEXT_VALUE = re.compile(r"[^\s\ufeff\x1a]")
_USERS = TypeAdapter(list[User])


class _Comment(Record):
    id: ZendeskId = 1
    audit_id: ZendeskId | None = None
    author_id: int
    created_at: _Moment
    public: bool = True
    body: str | None = None
    plain_body: str | None = None
    attachments: tuple[Attachment, ...] | None = None
    via: Via | None = None
    metadata: AuditMetadata | None = None

    def as_audit(self) -> Audit:
        event = AuditEvent(
            type="Comment",
            author_id=self.author_id,
            body=self.body,
            plain_body=self.plain_body,
            public=self.public,
            attachments=self.attachments or (),
        )
        return Audit(
            id=self.audit_id or self.id,
            created_at=self.created_at,
            author_id=self.author_id,
            via=self.via or Via(),
            metadata=self.metadata or AuditMetadata(),
            events=(event,),
        )


class _Dates(Record):
    solved_at: _Moment | None = None


class _Ticket(Record):
    id: ZendeskId
    status: Literal["new", "open", "pending", "hold", "solved", "closed", "deleted"]
    created_at: _Moment
    updated_at: _Moment | None = None
    subject: str | None = None
    description: str | None = None
    # The export holds the whole user. The API gives the id, and may list the users apart.
    requester: User | None = None
    requester_id: int | None = None
    brand_id: int | None = None
    ticket_form_id: int | None = None
    tags: tuple[str, ...] | None = None
    custom_fields: tuple[FieldValue, ...] | None = None
    via: Via | None = None
    comments: tuple[_Comment, ...] | None = None
    dates: _Dates | None = None
    metric_set: _Dates | None = None

    def as_exported(self, users: dict[int, User], place: str) -> ExportedTicket:
        via, id_ = self.via or Via(), self.requester_id or 0
        requester = self.requester or users.get(id_) or User(id=id_, email=via.source.address)
        comments = sorted(self.comments or (), key=lambda comment: comment.created_at)
        stated = (dates.solved_at for dates in (self.metric_set, self.dates) if dates)
        answers = [c.created_at for c in comments if c.author_id != requester.id]
        ticket = Ticket(
            id=self.id,
            status=self.status,
            requester_id=requester.id,
            updated_at=(self.updated_at or self.created_at).astimezone(UTC).isoformat(),
            subject=self.subject,
            brand_id=self.brand_id,
            ticket_form_id=self.ticket_form_id,
            tags=self.tags or (),
            custom_fields=tuple(one for one in self.custom_fields or () if one.value),
            via=via,
        )
        return ExportedTicket(
            ticket,
            requester,
            self.created_at,
            next(filter(None, (*stated, *answers[-1:], self.updated_at)), None),
            "" if comments else self.description or "",
            tuple(comment.as_audit() for comment in comments),
            place=place,
        )


def looks_like_json(start: bytes) -> bool:
    return start.decode(json.detect_encoding(start), "ignore").lstrip().startswith(("{", "["))


def read_json(path: Path) -> Iterator[ExportedTicket]:
    """Yields a file's tickets. Raises BadInput, which names the line."""
    for line, value in _values(path):
        place, page = f"{path}, line {line}", value if isinstance(value, dict) else {}
        with validation_errors_as_bad_input(f"{place}: users"):
            users = {user.id: user for user in _USERS.validate_python(page.get("users") or [])}
        listed = page.get("tickets", page.get("results", value))
        if not isinstance(listed, list):
            yield from _ticket(listed, users, place)
            continue
        for number, item in enumerate(listed, start=1):
            yield from _ticket(item, users, f"{place}, ticket {number} of its list")


def _values(path: Path) -> Iterator[tuple[int, object]]:
    """Yields each JSON value that stands in a file, after the line on which it starts."""
    raw = path.read_bytes()
    try:
        text = raw.decode(json.detect_encoding(raw))
    except UnicodeError:
        raise BadInput(f"{path}: not UTF-8; save the file as UTF-8") from None
    del raw
    decoder, line, counted, end = json.JSONDecoder(), 1, 0, 0
    while start := _NEXT_VALUE.search(text, end):
        line, counted = line + text.count("\n", counted, start.start()), start.start()
        try:
            value, end = decoder.raw_decode(text, counted)
        except json.JSONDecodeError as error:
            cause = f"not JSON, or cut short: {error.msg.removesuffix(' at')}"
            raise BadInput(f"{path}, line {error.lineno}, column {error.colno}: {cause}") from None
        except (RecursionError, ValueError):
            raise BadInput(f"{path}, line {line}: nested too deeply, or a huge number") from None
        yield line, value


def _ticket(value: Any, users: dict[int, User], place: str) -> Iterator[ExportedTicket]:
    value = value.get("ticket", value) if isinstance(value, dict) else None
    if not (isinstance(value, dict) and value.keys() & {"status", "subject", "error", "errors"}):
        raise BadInput(f"{place}: not a ticket; export tickets, and not users or organizations")
    # Beside the tickets, Zendesk lists those whose comments it has left out, with an error.
    if "status" in value or "subject" in value:
        with validation_errors_as_bad_input(place):
            yield _Ticket.model_validate(value).as_exported(users, place)
