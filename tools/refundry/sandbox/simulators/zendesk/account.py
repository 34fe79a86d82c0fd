"""The account's users, tickets and audits, and what each kind of change does to them."""

import itertools
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel

from refundry.sandbox.simulators.zendesk import comments

Json = dict[str, Any]

# Above 2^32, as real ids now are.
_FIRST_ID = 2**33
_DROPDOWNS = ("request", "reason", "remedy", "click_action", "click_reason")
_PRIORITIES = (None, "low", "normal", "high", "urgent")
# The limit is given as about 1 KB, and not what happens beyond it. A refusal cannot be missed.
_MOST_METADATA_BYTES = 1024

# Not in Zendesk's list of flags, but on most replies by e-mail, and marked as trusted.
ORDINARY_REPLY = 15


class FieldIds(BaseModel):
    """The ids of the account's custom fields, by their keys in `docs/zendesk.md`."""

    order: int
    request: int
    reason: int
    amount: int
    remedy: int
    items: int
    variant: int
    address_line1: int
    address_line2: int
    address_city: int
    address_region: int
    address_postcode: int
    address_country: int
    click_action: int
    click_amount: int
    click_reason: int
    rule: int
    evidence: int
    outcome: int


class Invalid(Exception):
    """A change that Zendesk answers with 422."""

    def __init__(self, member: str, description: str, **more: Any) -> None:
        self.details = {member: [{"description": description, **more}]}


def stamp(moment: datetime | None = None) -> str:
    """Writes a moment in whole seconds, so two changes in one second share a stamp."""
    return (moment or datetime.now(UTC)).astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def via_channel(channel: str, rel: str | None = None) -> Json:
    """Builds the `via` of a change that did not come by e-mail."""
    return {"channel": channel, "source": {"from": {}, "to": {}, "rel": rel}}


@dataclass
class SimulatedUser:
    """A customer or an agent."""

    id: int
    email: str | None
    role: str = "end-user"
    groups: tuple[int, ...] = ()
    active: bool = True
    suspended: bool = False
    locale: str = "en-US"
    name: str = ""


# Whose name Zendesk gives to what its rules do.
SYSTEM = SimulatedUser(-1, None, "system")


@dataclass
class SimulatedTicket:
    """A ticket with its audits."""

    id: int
    via: Json
    properties: Json
    fields: dict[int, Any] = field(default_factory=dict)
    audits: list[Json] = field(default_factory=list)
    # By audit. Only the list of comments shows them, and only if asked to.
    inline_images: dict[int, list[Json]] = field(default_factory=dict)
    chat: list[Json] = field(default_factory=list)
    updated_at: str = ""
    deleted: bool = False

    @property
    def status(self) -> str:
        return str(self.properties["status"])

    @property
    def tags(self) -> list[str]:
        return list(self.properties["tags"])

    def comments(self, author: SimulatedUser, *, public: bool) -> list[str]:
        events = (event for audit in self.audits for event in audit["events"])
        wanted = ("Comment", author.id, public)
        return [
            e["body"] for e in events if (e["type"], e.get("author_id"), e.get("public")) == wanted
        ]

    def as_json(self) -> Json:
        fields = [{"id": id_, "value": value} for id_, value in self.fields.items()]
        own = {"id": self.id, "via": self.via, "updated_at": self.updated_at}
        created = {"created_at": self.audits[0]["created_at"]}
        created["from_messaging_channel"] = self.via["channel"] == "native_messaging"
        return self.properties | own | created | {"custom_fields": fields}

    def listed_comments(self, *, with_inline_images: bool) -> list[Json]:
        inline = self.inline_images if with_inline_images else {}
        return [
            event
            | {key: audit[key] for key in ("via", "created_at", "metadata")}
            | {"attachments": event["attachments"] + inline.get(audit["id"], [])}
            for audit in self.audits
            for event in audit["events"]
            if event["type"] == "Comment"
        ]


class Account:
    """One account's users and tickets, in memory."""

    def __init__(self, on_audit: Callable[[SimulatedTicket, SimulatedUser], None]) -> None:
        self._on_audit = on_audit
        self._ids = itertools.count(_FIRST_ID)
        self.ticket_ids = itertools.count(101)
        self.users: dict[int, SimulatedUser] = {}
        self._by_email: dict[str, SimulatedUser] = {}
        self.tickets: dict[int, SimulatedTicket] = {}
        self.fields = FieldIds(**{name: self.new_id() for name in FieldIds.model_fields})
        self.default_form_id = self.new_id()
        self.required_to_solve: set[int] = set()
        # What becomes of an assignee who is not in a ticket's new group is not documented.
        self.assignee_outside_group: Literal["kept", "dropped", "refused"] = "kept"

    def new_id(self) -> int:
        return next(self._ids)

    def user(self, email: str, role: str = "end-user", groups: Sequence[int] = ()) -> SimulatedUser:
        if email.lower() not in self._by_email:
            # For want of a name, Zendesk makes one from the address.
            name = email.strip().partition("@")[0].replace(".", " ").title()
            user = SimulatedUser(self.new_id(), email, role, tuple(groups), name=name)
            self.users[user.id] = self._by_email[email.lower()] = user
        return self._by_email[email.lower()]

    def create(
        self, author: SimulatedUser, changes: Mapping[str, Any], via: Json, **audit: Any
    ) -> SimulatedTicket:
        blank = dict.fromkeys(
            ("brand_id", "ticket_form_id", "assignee_id", "group_id", "priority", "external_id")
        )
        properties = blank | {"status": "new", "tags": [], "requester_id": author.id}
        ticket = SimulatedTicket(next(self.ticket_ids), via, properties)
        self.tickets[ticket.id] = ticket
        self.change(ticket, author, changes, via=via, **audit)
        return ticket

    def change(
        self,
        ticket: SimulatedTicket,
        author: SimulatedUser,
        changes: Mapping[str, Any],
        *,
        via: Json | None = None,
        flags: Sequence[int] = (),
        at: datetime | None = None,
    ) -> Json | None:
        """Applies all of an update or none, and returns its audit if anything changed."""
        if ticket.status == "closed":
            raise Invalid("status", "Status: closed prevents ticket update")
        properties, fields = self._after(ticket, author, changes)
        assignee = self.users.get(properties["assignee_id"])
        if assignee and changes.get("group_id") not in (None, *assignee.groups):
            if self.assignee_outside_group == "refused":
                raise Invalid("assignee", "Assignee: is not a member of the group")
            if self.assignee_outside_group == "dropped":
                properties["assignee_id"] = None
        if properties["status"] == "solved" != ticket.status:
            if not properties["assignee_id"]:
                raise Invalid("base", "Assignee: is required when solving a ticket")
            for id_ in (id_ for id_ in self.required_to_solve if not fields.get(id_)):
                said = f"Field {id_}: is required when solving a ticket"
                raise Invalid("base", said, error=None, ticket_field_id=id_)
        if properties["priority"] not in _PRIORITIES:
            raise Invalid("priority", "Priority: is not a valid value")
        via = via or via_channel("web")
        metadata = _metadata(changes.get("metadata", {}), via, flags)
        audit_id, comment = self.new_id(), changes.get("comment")
        events = [self._comment(ticket, author, comment, via, audit_id)] if comment else []
        events += self._changes(ticket, properties | fields)
        if not events:
            return None
        ticket.properties, ticket.fields, ticket.updated_at = properties, fields, stamp()
        ticket.audits.append(
            {
                "id": audit_id,
                "ticket_id": ticket.id,
                "created_at": stamp(at),
                "author_id": author.id,
                "via": via,
                "metadata": metadata,
                "events": events,
            }
        )
        self._on_audit(ticket, author)
        return ticket.audits[-1]

    def apply_trigger(self, ticket: SimulatedTicket, changes: Mapping[str, Any]) -> None:
        """Adds a trigger's changes to the latest audit."""
        properties, fields = self._after(ticket, SYSTEM, changes)
        events = self._changes(ticket, properties | fields)
        ticket.properties, ticket.fields = properties, fields
        ticket.audits[-1]["events"] += [event | {"via": {"channel": "rule"}} for event in events]

    def _after(
        self, ticket: SimulatedTicket, author: SimulatedUser, changes: Mapping[str, Any]
    ) -> tuple[dict[Any, Any], dict[int, Any]]:
        special = ("comment", "custom_fields", "metadata", "safe_update", "updated_stamp")
        properties = ticket.properties | {k: v for k, v in changes.items() if k not in special}
        fields = ticket.fields | {f["id"]: f["value"] for f in changes.get("custom_fields", ())}
        # A dropdown's value and its tag follow each other, and a tag that is sent back wins.
        tags = list(properties["tags"])
        for name in _DROPDOWNS:
            id_ = getattr(self.fields, name)
            before, after = ticket.fields.get(id_), fields.get(id_)
            if before and not after and before in changes.get("tags", ()):
                fields[id_] = before
            elif before != after:
                tags = [tag for tag in tags if tag != before] + ([after] if after else [])
        properties["tags"] = list(dict.fromkeys(tags))
        reopens = author.role == "end-user" and changes.get("comment", {}).get("public")
        resting = properties["status"] in ("pending", "hold", "solved")
        if (reopens and resting) or (properties["status"] == "new" and properties["assignee_id"]):
            properties["status"] = "open"
        return properties, fields

    def _comment(
        self, ticket: SimulatedTicket, author: SimulatedUser, given: Json, via: Json, audit_id: int
    ) -> Json:
        first: Json = next((e for a in ticket.audits for e in a["events"] if "body" in e), {})
        files = given.get("attachments", [])
        inline = [file for file in files if file.get("inline")]
        if inline:
            ticket.inline_images[audit_id] = inline
        if via["channel"] == "api":
            bodies = comments.sent_by_api(given)
        else:
            bodies = comments.written_by_a_person(given["body"], [i["content_url"] for i in inline])
        return {
            "id": self.new_id(),
            "type": "Comment",
            "author_id": given.get("author_id", author.id),
            **bodies,
            "public": given.get("public", first.get("public", True)),
            "attachments": [file for file in files if not file.get("inline")],
            "audit_id": audit_id,
        }

    def _changes(self, ticket: SimulatedTicket, after: dict[Any, Any]) -> list[Json]:
        events: list[Json] = []
        before: dict[Any, Any] = {**ticket.properties, **ticket.fields} if ticket.audits else {}
        for name, value in after.items():
            if value != before.get(name):
                change = {"type": "Change", "previous_value": _in_audit(before.get(name))}
                kind = change if ticket.audits else {"type": "Create"}
                events.append({**kind, "field_name": str(name), "value": _in_audit(value)})
        return [{"id": self.new_id(), **event} for event in events]


def _in_audit(value: object) -> object:
    """Writes a value as an audit does, with ids as strings."""
    return str(value) if isinstance(value, int) else value


def _metadata(custom: Json, via: Json, flags: Sequence[int]) -> Json:
    if len(json.dumps(custom, separators=(",", ":"))) > _MOST_METADATA_BYTES:
        raise Invalid("metadata", "Metadata: is over 1 KB")
    metadata: Json = {"system": {}, "custom": custom}
    if flags:
        options = {str(flag): {"trusted": flag == ORDINARY_REPLY} for flag in flags}
        trusted = all(option["trusted"] for option in options.values())
        metadata |= {"flags": list(flags), "flags_options": options, "trusted": trusted}
    return metadata | ({"suspension_type_id": None} if via["channel"] == "email" else {})
