"""Follows a pointer: reads the ticket, and passes on all that is new as one event."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import partial
from typing import Literal

from prometheus_client import Counter

from refundry.contracts.codes import ClickAction
from refundry.contracts.disputes import MOST_ADDED_FILES
from refundry.contracts.ids import case_id, dispute_case_id
from refundry.contracts.order_numbers import OrderNumbers
from refundry.contracts.shop import Shop
from refundry.contracts.tickets import (
    AgentActed,
    Click,
    DisputeAttachment,
    Message,
    NonMessageEntry,
    TicketUpdated,
)
from refundry.intake import store
from refundry.intake.domain.audits import AuditReader
from refundry.intake.domain.chats import Chat, Entries
from refundry.intake.domain.senders import EscalationList
from refundry.intake.jobs.photos import with_photos
from refundry.ports import dispute_attachments
from refundry.ports.helpdesk import Helpdesk, TicketGone
from refundry.ports.helpdesk_chats import agents_messages_in_audits, is_chat
from refundry.ports.helpdesk_records import History, Ticket
from refundry.runtime.config.fingerprints import Fingerprints
from refundry.runtime.config.settings import Settings
from refundry.runtime.db.database import Database, now
from refundry.runtime.jobs.retry import RetryLater
from refundry.runtime.jobs.workers import Job
from refundry.runtime.telemetry.logs import log

# A webhook can outrun the ticket that it announces, so "not found" is not believed at once.
_LOOKS_FOR_A_MISSING_TICKET = 4
_TRIES_FOR_A_PHOTO = 5
# A chat that is first read later than this has been seen to by people, or given up.
_CHAT_IS_STALE_AFTER = timedelta(days=1)

CHAT_TIMERS = "chats"
_CHATS = Counter("refundry_chat_tickets", "Tickets that began in messaging or chat.", ["shop"])


class TicketFollower:
    """Reads a ticket that a webhook has named, and publishes what is new on it."""

    def __init__(
        self,
        settings: Settings,
        zendesk: Helpdesk,
        database: Database,
        switched_on: Mapping[int | None, datetime],
    ) -> None:
        self._switched_on = switched_on
        self._passed_on = database.batcher(partial(store.audits_passed_on, database.pool))
        self._settings = settings
        self._zendesk = zendesk
        self._fingerprints = Fingerprints(settings)
        self._numbers = {
            name: OrderNumbers(shop.order_pattern) for name, shop in settings.shops.items()
        }
        self._escalations = {
            name: EscalationList(shop.escalation) for name, shop in settings.shops.items()
        }
        self._shop_of_brand = {shop.brand_id: name for name, shop in settings.shops.items()}

    async def follow(self, job: Job) -> None:
        ticket_id = int(job.key)
        try:
            await self._read(job, await self._zendesk.history(ticket_id))
        except TicketGone:
            if job.attempts < _LOOKS_FOR_A_MISSING_TICKET:
                raise RetryLater("Zendesk has no such ticket yet") from None
            log.warning("ticket_gone", ticket=ticket_id)

    async def _read(self, job: Job, history: History) -> None:
        ticket_id, own_user = history.ticket.id, self._settings.zendesk.user_id
        shop = self._shop_of_brand.get(history.ticket.brand_id or 0)
        if shop is None:
            log.warning("brand_not_served", ticket=ticket_id, brand=history.ticket.brand_id)
        elif history.ticket.requester_id != own_user or dispute_attachments.dispute_on(
            history, own_user
        ):
            await self._pass_on(job, shop, history)

    async def _pass_on(self, job: Job, shop: str, history: History) -> None:
        ticket, read_through = history.ticket, len(history.audits)
        passed_on, has_chat = await self._passed_on.ask(ticket.id), is_chat(history)
        if read_through < passed_on or (read_through == passed_on and not has_chat):
            return
        largest = self._settings.kafka.max_event_bytes
        reader = AuditReader(history, self._settings.zendesk, self._numbers[shop].is_one, largest)
        entries = await self._entries(job, history, reader, passed_on)
        known = chat = None
        if has_chat:
            known = await store.chat_messages_passed_on(job.database.pool, ticket.id)
            chat = await self._chat(history, known or 0)
        chat_through = known or 0
        if chat and chat.is_ready(entries):
            entries = chat.joined_to(entries, self._chat_counts_from(history), reader.safe)
            chat_through = len(chat.messages)
        async with job.transaction() as transaction:
            if chat:
                await store.advance_chat(transaction.sql, ticket.id, chat_through)
                transaction.set_timer(CHAT_TIMERS, job.key, chat.next_look)
            if read_through > passed_on or chat_through > (known or 0):
                store.advance(transaction, store.TicketRow(ticket.id, passed_on, read_through))
                transaction.publish(shop, self._event(shop, history, entries, chat_through))
            job.finish()
        if chat and known is None:
            _CHATS.labels(shop).inc()

    async def _entries(
        self, job: Job, history: History, reader: AuditReader, passed_on: int
    ) -> Entries:
        dispute = dispute_attachments.dispute_on(history, self._settings.zendesk.user_id)
        entries = [
            await self._completed(entry, history)
            for entry in reader.entries(after=passed_on)
            if (isinstance(entry, Click) or not dispute) and not self._is_too_old(entry, history)
        ]
        may_retry = job.attempts < _TRIES_FOR_A_PHOTO
        return await with_photos(
            entries, history, self._zendesk, self._fingerprints, may_retry=may_retry
        )

    def _event(
        self, shop: str, history: History, entries: Entries, chat_through: int
    ) -> TicketUpdated:
        ticket, requester = history.ticket, history.requester
        dispute = dispute_attachments.dispute_on(history, self._settings.zendesk.user_id)
        before, current = self._fingerprints.older_and_newer(requester.email if requester else None)
        # A chat's ticket may be given our form, which nobody has filled in.
        origin = "plain" if is_chat(history) else origin_of(ticket, self._settings.shops[shop])
        return TicketUpdated(
            case_id=dispute_case_id(shop, dispute) if dispute else case_id(shop, ticket.id),
            ticket_id=ticket.id,
            requester=current,
            requester_before=before,
            email=requester.email if requester else None,
            origin="dispute" if dispute else origin,
            read_through=len(history.audits),
            chat_through=chat_through,
            escalated=self._escalations[shop].includes(history),
            entries=tuple(entries),
        )

    async def _chat(self, history: History, passed_on: int) -> Chat:
        """Reads a conversation. Without its log, an agent who took part is still noticed."""
        logged = await self._zendesk.chat_messages(history.ticket.id)
        if logged is None:
            log.warning("conversation_log_refused", ticket=history.ticket.id)
        messages, zendesk = (
            logged or list(agents_messages_in_audits(history)),
            self._settings.zendesk,
        )
        return Chat(history, messages, passed_on, zendesk.user_id, now(), zendesk.chat_idle)

    def _chat_counts_from(self, history: History) -> datetime:
        switched_on = self._switched_on[history.ticket.brand_id]
        if any(audit.mark(self._settings.zendesk.user_id) for audit in history.audits):
            return switched_on
        return max(switched_on, now() - _CHAT_IS_STALE_AFTER)

    def _is_too_old(self, entry: Message | NonMessageEntry, history: History) -> bool:
        """Says whether it is from before the brand was switched on, and so for people to answer.

        An agent's act never is, as it keeps us off their ticket. Nor is anything on a ticket that
        we have written to, which predates the switch only if intake's database was lost.
        """
        if isinstance(entry, AgentActed) or entry.at >= self._switched_on[history.ticket.brand_id]:
            return False
        return not any(audit.mark(self._settings.zendesk.user_id) for audit in history.audits)

    async def _completed(
        self, entry: Message | NonMessageEntry, history: History
    ) -> Message | NonMessageEntry:
        if not (isinstance(entry, Click) and entry.by_independent_agent):
            return entry
        seen = []
        if entry.action is ClickAction.SUBMIT:
            # One more than is allowed is enough to have the click refused.
            found = dispute_attachments.attached_before(
                history, entry.position, self._settings.zendesk.user_id
            )
            seen = [await self._hashed(history, paper) for paper in found[: MOST_ADDED_FILES + 3]]
        groups = await self._zendesk.groups_of(entry.user_id)
        return entry.model_copy(update={"group_ids": groups, "papers": tuple(seen)})

    async def _hashed(self, history: History, paper: DisputeAttachment) -> DisputeAttachment:
        if (fetched := await dispute_attachments.fetch(self._zendesk, history, paper)) is None:
            return paper
        return dispute_attachments.with_summary(paper, *fetched)


def origin_of(ticket: Ticket, shop: Shop) -> Literal["form", "follow_up", "plain"]:
    # Zendesk gives e-mails the default form, which nobody chose.
    if ticket.ticket_form_id != shop.form_id:
        return "plain"
    if ticket.via.source.rel == "follow_up":
        return "follow_up"
    return "plain" if ticket.via.channel == "email" else "form"
