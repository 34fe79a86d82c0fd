"""The bodies of Zendesk's answers, around the port's records."""

from refundry.connectors.zendesk.conversation_log import LogEvent
from refundry.contracts.base import Record
from refundry.ports.helpdesk_records import Attachment, Audit, Ticket, User


class _Meta(Record):
    has_more: bool = False
    after_cursor: str | None = None


class Page(Record):
    """One page of a list, with the cursor of the next."""

    meta: _Meta = _Meta()


class AuditsPage(Page):
    """A page of a ticket's audits, with what was side-loaded."""

    audits: tuple[Audit, ...]
    tickets: tuple[Ticket, ...] = ()
    users: tuple[User, ...] = ()


class _Comment(Record):
    audit_id: int
    attachments: tuple[Attachment, ...] = ()


class CommentsPage(Page):
    """A page of a ticket's comments."""

    comments: tuple[_Comment, ...]


class _Membership(Record):
    group_id: int


class MembershipsPage(Page):
    """A page of an agent's groups."""

    group_memberships: tuple[_Membership, ...]


class OneTicket(Record):
    """A ticket, and after an update its audit."""

    ticket: Ticket
    audit: Audit | None = None


class TicketList(Record):
    """A list of tickets."""

    tickets: tuple[Ticket, ...]


class OneUser(Record):
    """A user."""

    user: User


class UserList(Record):
    """A list of users."""

    users: tuple[User, ...]


class _Upload(Record):
    token: str


class Uploaded(Record):
    """The answer to an upload."""

    upload: _Upload


class LogPage(Page):
    """A page of a ticket's conversation log."""

    events: tuple[LogEvent, ...]
