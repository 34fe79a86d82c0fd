"""Keeps one shop's dispute cases in step with the provider. Every prompt leads to a fresh look."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from datetime import date, datetime, timedelta

from refundry.connectors.backend import Backend, Inconclusive
from refundry.connectors.http import Unavailable
from refundry.contracts.base import digest, fingerprint
from refundry.contracts.disputes import DisputeFacts, DisputeMoved, ResponseEnded
from refundry.contracts.ids import dispute_case_id, dispute_of
from refundry.contracts.notices import Delivery
from refundry.contracts.personal_data import PersonalData
from refundry.contracts.provider_news import ProviderNews, ProviderNewsRelayed
from refundry.contracts.reconciliation import Break, BreakAlert, BreakKind
from refundry.contracts.tickets import Click, TicketRead
from refundry.decision.domain.dispute import DisputeCase, DisputeUpdate
from refundry.decision.domain.shop_context import ShopContext
from refundry.decision.jobs.dispute_facts import Gatherer, owner_of
from refundry.runtime.db.database import Sql, Transaction, now
from refundry.runtime.jobs.retry import RetryLater
from refundry.runtime.jobs.workers import Job, Queue
from refundry.runtime.telemetry.logs import log

# Longer than any bank leaves a dispute waiting for our response.
_LOOKED_BACK = timedelta(days=120)
# After this many tries, a reminder goes out, or a ticket opens, on what is known.
_PATIENT_ATTEMPTS = 6


class DisputeDesk:
    def __init__(
        self,
        context: ShopContext,
        terms: Mapping[date, str],
        poll_every: timedelta,
        backend: Backend,
        on_stripe: Mapping[str, Backend],
    ) -> None:
        self._context, self._poll_every = context, poll_every
        self._gatherer = Gatherer(context.shop, backend, context.time_zone, terms)
        # A key does not say which account it opens, so any two of these may share one.
        self._on_stripe = on_stripe
        self._unlisted_since: datetime | None = None
        self._provider = backend.disputes
        self._looking = Queue(f"dispute:{context.shop}", self._look)
        self._alarms = Queue(f"dispute-alarm:{context.shop}", self._wake)
        self._polling = Queue(f"dispute-poll:{context.shop}", self._poll)
        self._warnings = Queue(f"warning:{context.shop}", self._heed_warning)
        self.queues = (self._looking, self._alarms, self._polling, self._warnings)

    async def start(self, transaction: Transaction) -> None:
        await transaction.set_timer(self._polling.name, "poll", now() if self._provider else None)

    async def on_news(self, transaction: Transaction, news: ProviderNews) -> None:
        if news.about == "refund":
            transaction.publish(self._context.shop, ProviderNewsRelayed(**dict(news)))
        else:
            queue = self._looking if news.about == "dispute" else self._warnings
            transaction.enqueue(queue.name, news.object_id)

    async def on_ticket(self, transaction: Transaction, news: TicketRead) -> None:
        async with self._changing(transaction, news.case_id) as case:
            clicks = [
                e for e in news.entries if isinstance(e, Click) and e.audit_id > case.last_audit_id
            ]
            if clicks:
                case.ticket_id, case.last_audit_id = news.ticket_id, clicks[-1].audit_id
                case.clicks += clicks
                transaction.enqueue(self._looking.name, dispute_of(case.id) or "")

    async def on_delivery(self, transaction: Transaction, delivery: Delivery) -> None:
        async with self._changing(transaction, delivery.case_id) as case:
            case.ticket_id = delivery.ticket_id

    async def on_ending(self, transaction: Transaction, ending: ResponseEnded) -> None:
        async with self._changing(transaction, ending.case_id) as case:
            case.ending = ending
        transaction.enqueue(self._looking.name, ending.dispute_id)

    async def _poll(self, job: Job) -> None:
        """Backs the events up. Disputes that ended before Refundry began are left alone."""
        assert self._provider is not None
        shop, pool = self._context.shop, job.database.pool
        rows = await pool.fetch("SELECT id, ended FROM disputes WHERE shop = $1", shop)
        known = {dispute_of(row["id"]) or "": row["ended"] for row in rows}
        due = {dispute for dispute, ended in known.items() if not ended}
        try:
            began = await pool.fetchval("SELECT registered_at FROM shops WHERE id = $1", shop)
            listed = await self._provider.since(now() - _LOOKED_BACK)
            due |= {dispute for dispute, ended in listed.items() if not ended}
            if listed.keys() - known.keys() - due:
                due |= (
                    await self._provider.since(max(began, now() - _LOOKED_BACK))
                ).keys() - known.keys()
        except Unavailable as error:
            log.warning("disputes_not_polled", shop=shop, cause=error.cause)
            self._unlisted_since = self._unlisted_since or now()
        else:
            self._unlisted_since = None
        for dispute in due:
            await job.database.nudge(self._looking.name, dispute)
        async with job.transaction() as transaction:
            since = self._unlisted_since
            if since and now() - since > self._context.policy.deadlines.shop:
                self._alert(transaction, f"list-{now():%Y-%m}")
            await transaction.set_timer(self._polling.name, "poll", now() + self._poll_every)
            job.finish()

    async def _wake(self, job: Job) -> None:
        await job.database.nudge(self._looking.name, job.key)

    async def _heed_warning(self, job: Job) -> None:
        if order := await self._provider.order_warned_of(job.key) if self._provider else None:
            add = "INSERT INTO warned_orders VALUES ($1, upper($2)) ON CONFLICT DO NOTHING"
            await job.database.pool.execute(add, self._context.shop, order)

    async def _look(self, job: Job) -> None:
        context, case_id = self._context, dispute_case_id(self._context.shop, job.key)
        before, patient = await _load(job.database.pool, case_id), job.attempts < _PATIENT_ATTEMPTS
        try:
            gathered, fresh = await self._gather(job, before.facts, patient=patient), True
        except (Unavailable, Inconclusive) as error:
            if patient or (before.facts is None and job.age < context.policy.deadlines.shop):
                raise RetryLater(error.cause) from None
            if before.facts is None:
                # With no amount or deadline there can be no case. The poll will try again.
                async with job.transaction() as transaction:
                    self._alert(transaction, job.key)
                    job.finish()
                return
            gathered, fresh = (before.facts, PersonalData()), False
        if gathered is None:
            return
        async with job.transaction() as transaction, self._changing(transaction, case_id) as case:
            # A click must be judged on facts that were read after it.
            if (case.clicks, case.ending) != (before.clicks, before.ending):
                raise RetryLater("the dispute changed while it was being read")
            facts, particulars = gathered
            turn = DisputeUpdate(
                case,
                facts,
                context.policy,
                context.reviewers,
                context.time_zone,
                now(),
                particulars,
                fresh,
            )
            turn.run()
            await self._store(transaction, before, turn)
            job.finish()

    async def _gather(
        self, job: Job, known: DisputeFacts | None, *, patient: bool
    ) -> tuple[DisputeFacts, PersonalData] | None:
        if self._provider is None or (found := await self._provider.read(job.key)) is None:
            return None
        if (
            known is None
            and (owner := await self._owner(job, patient=patient)) != self._context.shop
        ):
            # Only this shop may have been told of it.
            await job.database.nudge(f"dispute:{owner}", job.key)
            return None
        return await self._gatherer.gather(job.database.pool, found, known, patient=patient)

    async def _owner(self, job: Job, *, patient: bool) -> str:
        shop, pool = self._context.shop, job.database.pool
        if shop not in self._on_stripe:
            return shop
        query = "SELECT shop FROM dispute_owners WHERE dispute_id = $1"
        if owner := await pool.fetchval(query, job.key):
            return str(owner)
        if len(self._on_stripe) > 1:
            shop = await owner_of(job.key, self._on_stripe, patient=patient) or shop
        claim = "INSERT INTO dispute_owners VALUES ($1, $2) ON CONFLICT DO NOTHING"
        await pool.execute(claim, job.key, shop)
        return str(await pool.fetchval(query, job.key))

    def _alert(self, transaction: Transaction, about: str) -> None:
        """Its id derives from its subject, so however often it is raised it gets one ticket."""
        kind = BreakKind.DISPUTE_UNREADABLE
        found = Break(id="br_" + digest([kind, about])[:12], kind=kind, about=about)
        transaction.publish(self._context.shop, BreakAlert(run_id="disputes", found=found))

    async def _store(
        self, transaction: Transaction, before: DisputeCase, turn: DisputeUpdate
    ) -> None:
        shop, dispute = self._context.shop, turn.facts.dispute
        for event in turn.events:
            transaction.publish(shop, event)
            if isinstance(event, DisputeMoved):
                await transaction.sql.execute(
                    "INSERT INTO dispute_transitions VALUES ($1, $2, $3)",
                    *(event.case_id, event.sequence, event.model_dump_json()),
                )
        if before.facts is None or before.facts.dispute != dispute:
            name = f"{dispute.id}/{turn.case.sequence}/{fingerprint(dispute)[:12]}"
            transaction.publish(
                shop, ProviderNewsRelayed(news_id=name, about="dispute", object_id=dispute.id)
            )
        await transaction.set_timer(self._alarms.name, dispute.id, turn.next_alarm)

    @asynccontextmanager
    async def _changing(self, transaction: Transaction, case_id: str) -> AsyncIterator[DisputeCase]:
        sql = transaction.sql
        await sql.execute(
            "INSERT INTO disputes VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE SET shop = $2",
            *(case_id, self._context.shop, DisputeCase(id=case_id).model_dump_json()),
        )
        case = await _load(sql, case_id)
        yield case
        update = "UPDATE disputes SET body = $2, ended = $3 WHERE id = $1"
        await sql.execute(update, case_id, case.model_dump_json(), case.has_ended)


async def _load(sql: Sql, case_id: str) -> DisputeCase:
    body = await sql.fetchval("SELECT body FROM disputes WHERE id = $1", case_id)
    return DisputeCase.model_validate_json(body) if body else DisputeCase(id=case_id)
