"""Carries out one shop's payouts: reserve, look again, send, then post or void."""

from collections.abc import AsyncIterator, Set
from contextlib import asynccontextmanager
from datetime import datetime, timedelta
from functools import partial

from refundry.contracts.ids import payout_of
from refundry.contracts.orders import Order, OrderChangeMade, Refund
from refundry.contracts.payouts import ActionOrdered, PayoutStatus, ShareResult, VoidCause
from refundry.contracts.personal_data import Address
from refundry.contracts.provider_news import ProviderNews
from refundry.executor.domain.payout import Payout, Step
from refundry.executor.store import ledger, pauses
from refundry.executor.store.ledger import PayoutId
from refundry.ports.backend import Backend
from refundry.ports.commerce import OrderChangeRequest, OrderDetails
from refundry.ports.errors import Declined, Inconclusive, Unavailable
from refundry.runtime.db.batching import Batcher
from refundry.runtime.db.database import Transaction, now
from refundry.runtime.jobs.retry import RetryLater
from refundry.runtime.jobs.workers import Job, Queue
from refundry.runtime.service import Context

# Providers say that a refund which succeeded can still fail for this long.
_WATCHED_FOR = timedelta(days=30)
# A command older than this may have a pause behind it in Kafka, which must be read first.
_FRESH_FOR = timedelta(seconds=1)


class PayoutProcessor:
    def __init__(self, context: Context, shop: str, backend: Backend, maybe_sent: Set[str]) -> None:
        self._shop = shop
        self._maybe_sent = maybe_sent
        self._backend = backend
        self._terms = context.settings.shops[shop].backend
        self._expiry = context.settings.timing.command_expiry
        self._confirm_within = context.settings.timing.confirm_within
        self._lag = context.lag
        self._pool = context.database.pool
        self._payouts = Batcher(self._peek_all)
        self.paying = Queue(ledger.paying_queue(shop), self._pay)
        self.watching = Queue(ledger.watching_queue(shop), self._watch)
        self.hearing = Queue(f"hear:{shop}", self._hear)

    async def reserve(self, transaction: Transaction, command: ActionOrdered) -> None:
        """Step 1. A payout is remembered for ever, so its command can never be obeyed twice."""
        if await ledger.locked(transaction, command.payout_id):
            return
        if await ledger.has_room(transaction, self._shop, command):
            await ledger.report(transaction, self._shop, Payout.reserve(command), command.address)
        else:
            await ledger.report(transaction, self._shop, Payout.refuse(command))

    async def take_news(self, transaction: Transaction, news: ProviderNews) -> None:
        """A provider's account may serve other shops, whose refunds are not this one's business."""
        query = "SELECT true FROM shares WHERE key = $1 AND shop = $2"
        payout_id = payout_of(news.refund_key)
        if payout_id and await transaction.sql.fetchval(query, news.refund_key, self._shop):
            transaction.enqueue(self.hearing.name, payout_id, news.object_id)

    async def _pay(self, job: Job) -> None:
        payout, pause = await self._payouts.ask(job.key)
        try:
            if payout.is_ready:
                unsent = await self._clear_for_sending(job, payout, pause)
            else:
                unsent = await self._look_before_resending(job)
            for step in unsent:
                await self._send(job, payout, step)
        except Exception:
            # Whatever keeps going wrong, a person must hear of it in the end.
            if payout.is_ready or payout.sent_at is None or now() - payout.sent_at < self._expiry:
                raise
            async with self._changing(job) as (_, payout):
                payout.give_up()

    async def _clear_for_sending(self, job: Job, payout: Payout, pause: int | None) -> list[Step]:
        """Step 2, and the commit that begins step 3. That commit holds only under our lease."""
        file = None
        if job.key in self._maybe_sent or not self._reason_to_void(job, payout, pause):
            file = await self._file(payout.command)
            if now() - payout.command.issued_at > _FRESH_FOR:
                await self._lag.require_caught_up()
        unsent = await job.commit(partial(self._begin_or_void, job, file), PayoutId(job.key))
        return await self._look_before_resending(job) if unsent is None else unsent

    async def _begin_or_void(
        self, job: Job, file: OrderDetails | None, transaction: Transaction
    ) -> list[Step] | None:
        """What is to be sent. None if the provider has it already, or may have."""
        payout = await _locked(transaction, job)
        if not payout.is_ready:
            raise RetryLater("the payout moved on meanwhile")
        pause = await transaction.recall(pauses.in_force, self._shop)
        cause = self._reason_to_void(job, payout, pause)
        if file and file.live and not self._terms.live:
            cause = VoidCause.LIVE_NOT_ALLOWED
        cause = cause or (payout.changed_in(file.order) if file else VoidCause.FACTS_CHANGED)
        # Our key can be there already only if this database was restored from a backup.
        already_there = file is not None and payout.is_at_provider(file.order)
        if job.key in self._maybe_sent and cause is not VoidCause.LIVE_NOT_ALLOWED:
            # Finding nothing proves nothing, and its key may be as old as its command.
            payout.begin_sending(payout.command.issued_at)
            await ledger.save(transaction, self._shop, payout)
            return None
        if cause and not already_there:
            payout.void(cause)
            await ledger.report(transaction, self._shop, payout)
            return []
        payout.begin_sending(now())
        await ledger.save(transaction, self._shop, payout)
        return None if already_there else payout.stage

    def _reason_to_void(self, job: Job, payout: Payout, pause: int | None) -> VoidCause | None:
        if pauses.stops(pause, payout.command):
            return VoidCause.PAUSED
        # The money that follows a deed has its own time, however long the deed took to confirm.
        waited = job.age if payout.change_is_done else now() - payout.command.issued_at
        return VoidCause.EXPIRED if waited > self._expiry else None

    async def _look_before_resending(self, job: Job) -> list[Step]:
        """An earlier call may have taken effect. Finding nothing does not prove that it did not."""
        payout, _ = await self._payouts.ask(job.key)
        if not payout.having(PayoutStatus.SENDING):
            return []
        order, done = await self._look(job, payout)
        keyless = (
            payout.deed
            and not payout.change_is_done
            and not self._backend.commerce.takes_key(payout.deed)
        )
        async with self._changing(job) as (_, payout):
            _take_in(payout, order, done)
            assert payout.sent_at is not None
            waited = now() - payout.sent_at
            fits = order is not None and payout.changed_in(order) is None
            if (
                waited > self._confirm_within
                if keyless
                else not (fits and waited < self._terms.key_lifetime / 2)
            ):
                payout.give_up()
        unsent = payout.having(PayoutStatus.SENDING)
        if unsent and keyless:
            raise RetryLater("a call that takes no key is made only once")
        if unsent:
            await self._lag.require_caught_up()
            _, pause = await self._payouts.ask(job.key)
            if pauses.stops(pause, payout.command):
                raise RetryLater("payouts are paused")
        return unsent

    async def _send(self, job: Job, payout: Payout, step: Step) -> None:
        """Steps 3 and 4."""
        command = payout.command
        result: Refund | OrderChangeMade | None = None
        try:
            if isinstance(step, ShareResult):
                # Lines belong to the order as a whole, so only the first refund names them.
                lines = command.lines if step.key == payout.shares[0].key else ()
                result = await self._backend.gateway.refund(
                    command.order, step.payment_id, step.amount, step.key, lines
                )
            else:
                result = await self._backend.commerce.change(_change_request(job, payout))
        except Declined:
            pass
        except Inconclusive as error:
            raise Unavailable(error.cause) from None

        async def post_or_void(transaction: Transaction) -> None:
            async with self._changing_in(transaction, job) as payout:
                if result is None:
                    payout.declined(step.key)
                elif isinstance(result, Refund):
                    payout.reported(step.key, result)
                else:
                    payout.change_done(result.id)
            if not payout.having(PayoutStatus.SENDING):
                job.finish()

        await job.commit(post_or_void, PayoutId(job.key))

    async def _watch(self, job: Job) -> None:
        """Events may never come, so a refund is read again until it can change no more."""
        payout, _ = await self._payouts.ask(job.key)
        try:
            order, done = await self._look(job, payout)
        except Unavailable:
            order = done = None
        async with self._changing(job) as (transaction, payout):
            _take_in(payout, order, done)
            await transaction.set_timer(self.watching.name, job.key, self._next_look(payout))
            job.finish()

    async def _look(self, job: Job, payout: Payout) -> tuple[Order | None, OrderChangeMade | None]:
        file = await self._file(payout.command)
        if file and payout.deed and not payout.deed.status.resolved:
            return file.order, await self._backend.commerce.confirm(
                _change_request(job, payout), file
            )
        return file.order if file else None, None

    async def _hear(self, job: Job) -> None:
        """Events come late, twice and out of order, so the refund itself is read."""
        refund = await self._backend.gateway.announced_refund(job.payload)
        if refund and refund.key:
            async with self._changing(job) as (_, payout):
                payout.reported(refund.key, refund)
                job.finish()

    @asynccontextmanager
    async def _changing(self, job: Job) -> AsyncIterator[tuple[Transaction, Payout]]:
        async with job.transaction() as transaction, self._changing_in(transaction, job) as payout:
            yield transaction, payout

    @asynccontextmanager
    async def _changing_in(self, transaction: Transaction, job: Job) -> AsyncIterator[Payout]:
        payout = await _locked(transaction, job)
        before = payout.steps
        yield payout
        if payout.steps != before:
            await ledger.report(transaction, self._shop, payout)
            await transaction.set_timer(self.watching.name, job.key, self._next_look(payout))

    def _next_look(self, payout: Payout) -> datetime | None:
        if payout.having(PayoutStatus.PENDING) or payout.having(PayoutStatus.UNKNOWN):
            return now() + self._terms.poll_pending
        recent = payout.sent_at is not None and now() - payout.sent_at < _WATCHED_FOR
        if recent and payout.shares and payout.having(PayoutStatus.SUCCEEDED):
            return now() + self._terms.poll_succeeded
        return None

    async def _file(self, command: ActionOrdered) -> OrderDetails | None:
        try:
            return await self._backend.order(command.order)
        except Inconclusive:
            return None

    async def _peek_all(self, ids: list[str]) -> list[tuple[Payout, int | None]]:
        """Each payout, with the shop's pause."""
        payouts = await ledger.peek_all(self._pool, ids)
        pause = (await pauses.in_force(self._pool, [self._shop]))[self._shop]
        return [(payout, pause) for payout in payouts]


async def _locked(transaction: Transaction, job: Job) -> Payout:
    payout = await ledger.locked(transaction, job.key)
    assert payout is not None, "a job commits together with its payout"
    return payout


def _change_request(job: Job, payout: Payout) -> OrderChangeRequest:
    assert payout.deed is not None
    address = Address.model_validate_json(job.payload) if job.payload else None
    return OrderChangeRequest(
        payout.command.order, payout.deed, payout.deed.key, payout.command.lines, address
    )


def _take_in(payout: Payout, order: Order | None, done: OrderChangeMade | None) -> None:
    if order:
        payout.found_in(order)
    if done:
        payout.change_done(done.id)
