"""Delivers one shop's notices. Zendesk's own audits say what has been written already."""

from datetime import timedelta
from typing import Any

from refundry.connectors.http import Unavailable
from refundry.connectors.zendesk.client import (
    RateLimited,
    TicketGone,
    UpdateRefused,
    ZendeskClient,
)
from refundry.connectors.zendesk.records import TAG_PREFIX, Audit, History
from refundry.contracts.notices import Delivery, DeliveryResult, Note, Notice, SpikeAlert
from refundry.contracts.reconciliation import BreakAlert
from refundry.notifier import wording
from refundry.notifier.pace import Pace
from refundry.notifier.updates import Part, Updates, parts_of, tags_dropped_by
from refundry.runtime.database import now
from refundry.runtime.logs import log
from refundry.runtime.settings import Settings
from refundry.runtime.work import Job, Queue

# After this long, and this many tries, the team is told on a new ticket if one can be made.
_DEADLINE = timedelta(hours=1)
_LEAST_ATTEMPTS = 10


class Courier:
    def __init__(self, settings: Settings, shop: str, zendesk: ZendeskClient, pace: Pace) -> None:
        self._shop = shop
        self._namespace = settings.namespace
        self._settings = settings.shops[shop]
        self._own_user = settings.zendesk.user_id
        self._updates = Updates(settings.zendesk, self._settings)
        self._zendesk = zendesk
        self._pace = pace
        self.notices = Queue(f"notices:{shop}", self._deliver)
        self.alerts = Queue(f"alerts:{shop}", self._alert)
        self.breaks = Queue(f"breaks:{shop}", self._report_break)

    async def _deliver(self, job: Job) -> None:
        notice = Notice.model_validate_json(job.payload)
        try:
            result = await self._write(notice)
        except (TicketGone, UpdateRefused):
            result = DeliveryResult.UNDELIVERABLE
        except RateLimited as limit:
            if limit.whole_account:
                await self._pace.hold_off(limit.wait)
            raise
        except Unavailable:
            if job.age < _DEADLINE or job.attempts < _LEAST_ATTEMPTS:
                raise
            result = DeliveryResult.UNDELIVERABLE
        created = await self._tell_team(notice) if result is DeliveryResult.UNDELIVERABLE else None
        delivery = Delivery(
            case_id=notice.case_id,
            ticket_id=notice.ticket_id,
            sequence=notice.sequence,
            result=result,
            at=now(),
            ticket_created=created,
        )
        async with job.transaction() as transaction:
            transaction.publish(self._shop, delivery)
            job.finish()
        log.info("notice_handled", case=notice.case_id, sequence=notice.sequence, result=result)

    async def _write(self, notice: Notice) -> DeliveryResult:
        for part in parts_of(notice):
            # The turn is taken before the read, so that the stamp is fresh when it is used.
            await self._pace.await_turn()
            history = await self._zendesk.history(notice.ticket_id)
            marks = [(m, audit) for audit in history.audits if (m := audit.mark(self._own_user))]
            written = next((audit for mark, audit in marks if mark.key == part.mark.key), None)
            if written is None:
                if any((mark.sequence or 0) > notice.sequence for mark, _ in marks):
                    return DeliveryResult.SUPERSEDED
                if history.ticket.status == "closed":
                    return DeliveryResult.UNDELIVERABLE
                written = await self._update(notice, part, history)
            dropped = tags_dropped_by(written) if written else []
            if dropped and history.ticket.status != "closed":
                await self._pace.await_turn()
                await self._zendesk.add_tags(notice.ticket_id, dropped)
        return DeliveryResult.DELIVERED

    async def _update(self, notice: Notice, part: Part, history: History) -> Audit | None:
        ticket = history.ticket
        try:
            return await self._zendesk.update(ticket, self._updates.full(notice, part, history))
        except UpdateRefused:
            log.warning("update_refused", case=notice.case_id, placement=notice.placement)
            await self._pace.await_turn()
            return await self._zendesk.update(ticket, self._updates.modest(notice, part, history))

    async def _tell_team(self, notice: Notice) -> int | None:
        if not (notice.reply or notice.note) or notice.note is Note.SHADOW:
            return None
        return await self._open_ticket(
            f"{notice.case_id}/{notice.sequence}",
            f"Refundry could not write to ticket {notice.ticket_id}",
            wording.undeliverable(notice),
            {"group_id": self._settings.review_group_id, "tags": [f"{TAG_PREFIX}undeliverable"]},
        )

    async def _alert(self, job: Job) -> None:
        alert = SpikeAlert.model_validate_json(job.payload)
        groups, users = alert.owners.groups, alert.owners.users
        owner = {"group_id": groups[0] if groups else self._settings.review_group_id}
        await self._open_ticket(
            f"{self._shop}/spike/{alert.sequence}",
            f"Refundry paused payouts for {self._shop}",
            wording.spike(self._shop, alert),
            {
                **owner,
                "priority": "urgent",
                "collaborator_ids": users,
                "tags": [f"{TAG_PREFIX}spike"],
            },
        )

    async def _report_break(self, job: Job) -> None:
        found = BreakAlert.model_validate_json(job.payload).found
        group = self._settings.finance_group_id or self._settings.review_group_id
        await self._pace.await_turn()
        await self._open_ticket(
            f"{self._shop}/break/{found.id}",
            f"Reconciliation break {found.id}: {found.kind.replace('_', ' ')}",
            wording.a_break(self._shop, found),
            {"group_id": group, "tags": [f"{TAG_PREFIX}break"]},
        )

    async def _open_ticket(self, key: str, subject: str, body: str, routing: dict[str, Any]) -> int:
        ticket = {
            "subject": subject,
            "comment": {"body": body, "public": False},
            "requester_id": self._own_user,
            "brand_id": self._settings.brand_id,
            "priority": "high",
        }
        return await self._zendesk.create_once(f"{self._namespace}/{key}", ticket | routing)
