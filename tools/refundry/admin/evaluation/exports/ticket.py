"""A ticket as any kind of export gives it, and the history that can be made of it."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from refundry.ports.helpdesk import ChangedTicket
from refundry.ports.helpdesk_records import Audit, AuditEvent, History, Ticket, User

ASSUMED_TIME_TO_SOLVE = timedelta(days=7)
# Exports do not say who solved a ticket. No real user has this id.
_SOLVER = User(id=2**61, role="agent")


@dataclass(frozen=True)
class ExportedTicket:
    """One exported ticket. `comments` is empty if the export has none for it."""

    ticket: Ticket
    requester: User
    created_at: datetime
    solved_at: datetime | None = None
    description: str = ""
    comments: tuple[Audit, ...] = ()
    # Whether the file gives the hour, and its time zone.
    timed: bool = True
    zoned: bool = True
    place: str = field(default="", compare=False)

    @property
    def listed(self) -> ChangedTicket:
        ticket = self.ticket
        return ChangedTicket(
            id=ticket.id, status=ticket.status, created_at=self.created_at, brand_id=ticket.brand_id
        )

    @property
    def history(self) -> History:
        """The audits that Zendesk would show. The fields are taken to be set from the start."""
        first, *later = self.comments or [self._description()]
        fields = (
            AuditEvent(type="Create", field_name=str(one.id), value=one.value)
            for one in self.ticket.custom_fields
            if one.value
        )
        solved_at = self.solved_at or self.created_at + ASSUMED_TIME_TO_SOLVE
        solve = Audit(
            id=1,
            created_at=max(solved_at, first.created_at),
            author_id=_SOLVER.id,
            events=(AuditEvent(type="Change", field_name="status", value="solved"),),
        )
        rest = sorted([*later, solve], key=lambda audit: audit.created_at)
        audits = (first.replace(events=(*first.events, *fields)), *rest)
        return History(self.ticket, audits, {user.id: user for user in (self.requester, _SOLVER)})

    def _description(self) -> Audit:
        author = self.requester.id
        comment = AuditEvent(type="Comment", author_id=author, body=self.description, public=True)
        return Audit(
            id=1,
            created_at=self.created_at,
            author_id=author,
            via=self.ticket.via,
            events=(comment,),
        )
