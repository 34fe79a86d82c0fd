"""Where past tickets come from: the interface, and Zendesk's API. Files are in `exports`."""

from collections.abc import Iterable, Sequence
from contextlib import AsyncExitStack
from datetime import datetime
from functools import partial
from typing import Protocol, Self

from refundry.admin.evaluation.retries import with_retries
from refundry.admin.unfinished import is_an_example
from refundry.audit.records import Progress
from refundry.connectors.zendesk.client import ZendeskClient
from refundry.ports.helpdesk import ChangedTicket, NotAnAdministrator
from refundry.ports.helpdesk_records import History
from refundry.runtime.config.settings import Settings


class TicketSource(Protocol):
    """Past tickets, which can only be read."""

    @property
    def gaps(self) -> Sequence[str]:
        """What the source lacks, as sentences for the report."""

    async def listed(self, progress: Progress) -> Iterable[ChangedTicket]:
        """Returns each ticket once, as it last stood."""

    async def history(self, ticket_id: int) -> History:
        """Returns what happened on a ticket. Raises `TicketGone`."""


class ZendeskTickets:
    """The tickets that have changed in a Zendesk account since some moment."""

    gaps: Sequence[str] = ()

    def __init__(self, settings: Settings, client: ZendeskClient, since: datetime) -> None:
        self._settings, self._since = settings, since
        self._changed_since, self._history = client.changed_since, client.history

    @classmethod
    async def open(cls, settings: Settings, since: datetime, resources: AsyncExitStack) -> Self:
        """Connects with intake's credential, which asks for the `read` scope alone."""
        if is_an_example(settings.zendesk.url):
            cause = "give your account's address, or else an export with --tickets FILE"
            raise settings.mistake("zendesk.url", cause)
        return cls(settings, await ZendeskClient.open(settings, "intake", resources), since)

    async def listed(self, progress: Progress) -> Iterable[ChangedTicket]:
        # A ticket that changes while it is being listed comes again.
        found: dict[int, ChangedTicket] = {}
        start: datetime | str | None = self._since
        while start:
            try:
                page = await with_retries(partial(self._changed_since, start))
            except NotAnAdministrator:
                cause = "Zendesk lists past tickets only for an administrator's credential"
                raise self._settings.mistake("zendesk.intake", cause) from None
            found |= {ticket.id: ticket for ticket in page.tickets}
            progress("Listing tickets", len(found), len(found) + (not page.end_of_stream))
            start = None if page.end_of_stream or page.after_cursor == start else page.after_cursor
        return found.values()

    async def history(self, ticket_id: int) -> History:
        return await with_retries(partial(self._history, ticket_id))
