"""Reads a shop's past tickets, and the orders that they name, as the services would have."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from typing import Self, TypeVar

from refundry.admin.evaluation.order_history import remedies
from refundry.admin.evaluation.scoring import as_if_live
from refundry.audit.records import Progress
from refundry.connectors.backends import open_backend, supported_actions
from refundry.connectors.zendesk.client import ZendeskClient
from refundry.contracts.documents import BadInput
from refundry.contracts.ids import case_id
from refundry.contracts.tickets import AgentActed, Message, Reading, TicketRead
from refundry.decision.domain.case import Case
from refundry.decision.domain.conversation import on_ticket_update
from refundry.decision.domain.lookup import Lookup
from refundry.decision.domain.update import CaseUpdate
from refundry.intake.domain.audits import AuditReader
from refundry.intake.jobs.tickets import origin_of
from refundry.ports.backend import Backend
from refundry.ports.errors import Inconclusive, Unavailable
from refundry.ports.helpdesk import NotAnAdministrator, TicketGone
from refundry.ports.helpdesk_records import History
from refundry.rules.terms import read_policy
from refundry.runtime.config.articles import load_passages
from refundry.runtime.config.fingerprints import email_fingerprint
from refundry.runtime.config.settings import Settings, read_file
from refundry.runtime.jobs.retry import back_off
from refundry.understanding.domain.prediction import Model
from refundry.understanding.jobs.shop_reader import ShopReader

T = TypeVar("T")

# People often solve the ticket first, and make the refund afterwards.
_REFUND_FOLLOWS_WITHIN = timedelta(days=3)
_MOST_FAILURES, _MOST_WAITS = 4, 30
_ORDERS_IN_AN_OUTAGE = 5


@dataclass(frozen=True)
class PastRequest:
    """A request with all that the customer said before it was dealt with, and its order today."""

    update: CaseUpdate
    lookup: Lookup
    solved_at: datetime

    @property
    def dealt_with_by(self) -> datetime:
        return self.solved_at + _REFUND_FOLLOWS_WITHIN


class _LeftOut(Exception):
    """Raised for a ticket that is not imported, with the reason in the words of the report."""


class PastTickets:
    """Imports one shop's solved tickets as requests, and counts those that it leaves out."""

    def __init__(
        self,
        settings: Settings,
        shop: str,
        zendesk: ZendeskClient,
        backend: Backend,
        model: Model | None,
    ) -> None:
        self._settings, self._name, self._shop = settings, shop, settings.shops[shop]
        self._zendesk, self._backend = zendesk, backend
        self._reader = ShopReader(
            model,
            self._shop.order_pattern,
            self._shop.escalation.words,
            load_passages(settings, shop),
        )
        self._orders_unanswered = 0
        file = settings.file.parent / self._shop.policy
        self.policy = as_if_live(
            read_policy(read_file(file), str(file), supported_actions(self._shop.backend))
        )
        self.left_out = Counter[str]()

    @classmethod
    async def open(
        cls, settings: Settings, shop: str, model: Model | None, resources: AsyncExitStack
    ) -> Self:
        """Connects to Zendesk and the shop, with the credentials that can only read."""
        zendesk = await ZendeskClient.open(settings, "intake", resources)
        backend = await open_backend(settings, shop, "read", resources)
        return cls(settings, shop, zendesk, backend, model)

    async def requests(self, since: datetime, progress: Progress) -> list[PastRequest]:
        """Returns the request on each solved ticket that was created since this moment."""
        found = []
        try:
            tickets = await self._solved_tickets(since, progress)
            for done, ticket_id in enumerate(tickets):
                progress("Reading tickets and orders", done, len(tickets))
                try:
                    found.append(await self._request_on(ticket_id))
                except _LeftOut as why:
                    self.left_out[str(why)] += 1
        except NotAnAdministrator:
            cause = "Zendesk lists past tickets only for an administrator's credential"
            raise self._settings.mistake("zendesk.intake", cause) from None
        except Unavailable as error:
            raise BadInput(f"Nothing was imported: {error.cause}") from None
        return found

    async def _solved_tickets(self, since: datetime, progress: Progress) -> list[int]:
        # A ticket that changes while it is being listed comes again.
        statuses: dict[int, str] = {}
        start: datetime | str | None = since
        while start:
            page = await _with_retries(partial(self._zendesk.changed_since, start))
            for ticket in page.tickets:
                if ticket.brand_id == self._shop.brand_id and ticket.created_at >= since:
                    statuses[ticket.id] = ticket.status
            progress("Listing tickets", len(statuses), len(statuses) + (not page.end_of_stream))
            start = None if page.end_of_stream or page.after_cursor == start else page.after_cursor
        solved = [id_ for id_, status in statuses.items() if status in ("solved", "closed")]
        self.left_out.update(
            "deleted" if status == "deleted" else "not solved yet"
            for status in statuses.values()
            if status not in ("solved", "closed")
        )
        return sorted(solved)

    async def _request_on(self, ticket_id: int) -> PastRequest:
        try:
            history = await _with_retries(partial(self._zendesk.history, ticket_id))
        except TicketGone:
            raise _LeftOut("deleted") from None
        zendesk = self._settings.zendesk
        ours = (audit.comment for audit in history.audits if audit.mark(zendesk.user_id))
        if history.ticket.requester_id == zendesk.user_id or any(c and c.public for c in ours):
            raise _LeftOut("handled by Refundry")
        entries = list(AuditReader(history, zendesk, self._reader.numbers.is_one).entries(after=0))
        solves = [e for e in entries if isinstance(e, AgentActed) and e.act == "solved"]
        # What was written after the last answer, a thank-you say, had no part in it.
        last = solves[-1].position if solves else len(history.audits)
        messages = [e for e in entries if isinstance(e, Message) and e.position <= last]
        readings = [await self._read(history, *counted) for counted in enumerate(messages)]
        update, solved_at = self._case_from(history, readings), history.audits[last - 1].created_at
        request = PastRequest(update, await self._look_up(update.claim.order), solved_at)
        if order := request.lookup.order:
            given = remedies(order, update.claim.first_asked_at, request.dealt_with_by)
            # Nor had anything that was written after the customer was given something.
            first = min((remedy.at for remedy in given), default=solved_at)
            earlier = self._case_from(history, [r for r in readings if r.at <= first])
            # Unless the number came only then: the refund shows which order was meant.
            request = replace(request, update=earlier.with_claim(order=update.claim.order))
        return request

    async def _read(self, history: History, earlier: int, message: Message) -> Reading:
        on_form = origin_of(history.ticket, self._shop) != "plain" and message.position == 1
        model = self._settings.model
        if model.reader == "local" or earlier < model.calls_per_ticket:
            return await self._reader.read(message, opens_form=on_form)
        return self._reader.by_pattern(self._reader.draft(message, opens_form=on_form))

    def _case_from(self, history: History, readings: list[Reading]) -> CaseUpdate:
        ticket = history.ticket
        case = Case(id=case_id(self._name, ticket.id), ticket_id=ticket.id)
        update = CaseUpdate(case, self.policy, self._shop.time_zone, history.audits[0].created_at)
        news = TicketRead(
            case_id=case.id,
            ticket_id=ticket.id,
            requester=None,
            origin=origin_of(ticket, self._shop),
            read_through=len(history.audits),
            entries=tuple(readings),
        )
        requester = history.users.get(ticket.requester_id)
        update = on_ticket_update(update, news, _customer(requester.email if requester else None))
        if update.case.claim is None:
            raise _LeftOut("not a request that the policy handles")
        # As in shadow mode, nobody asked this customer to confirm anything.
        return replace(update, now=update.claim.last_asked_at).with_case(shadow=True)

    async def _look_up(self, number: str | None) -> Lookup:
        if number is None:
            return Lookup("skipped")
        try:
            file = await _with_retries(partial(self._backend.order, number, with_history=True))
        except Inconclusive as error:
            return Lookup(error.result)
        except Unavailable:
            # One order that the shop chokes on does not end a long import. An outage does.
            self._orders_unanswered += 1
            if self._orders_unanswered >= _ORDERS_IN_AN_OUTAGE:
                raise
            return Lookup("unavailable")
        self._orders_unanswered = 0
        if file is None:
            return Lookup("not_found")
        payer = _customer(file.email)
        return Lookup("found", file.order, payer, file.other_refunds, line_names=file.line_names)


def _customer(email: str | None) -> str | None:
    """Returns an id for an address. It needs no secret key: it is compared, and never written."""
    return email_fingerprint("", email)


async def _with_retries(call: Callable[[], Awaitable[T]]) -> T:
    """Retries a call, waiting as long as the server says.

    It soon gives up on a failure that names no time.
    """
    failures = waits = 0
    while True:
        try:
            return await call()
        except Unavailable as error:
            waits, failures = waits + 1, failures + (error.after is None)
            if failures >= _MOST_FAILURES or waits >= _MOST_WAITS:
                raise
            wait = error.after or back_off(failures, timedelta(seconds=5))
            await asyncio.sleep(wait.total_seconds())
