"""Pays one shop's refunds: reserve, look again, send, then post or void."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime, timedelta

from refundry.connectors.backend import Backend, Declined, Inconclusive, OrderFile
from refundry.connectors.http import Unavailable
from refundry.contracts.ids import payout_of
from refundry.contracts.orders import Order
from refundry.contracts.payouts import PayoutStatus, RefundOrdered, ShareResult, VoidCause
from refundry.contracts.provider_news import ProviderNews
from refundry.executor import ledger
from refundry.executor.payout import Payout
from refundry.runtime.database import Sql, Transaction, now
from refundry.runtime.service import Context
from refundry.runtime.waiting import RetryLater
from refundry.runtime.work import Job, Queue

# Providers say that a refund which succeeded can still fail for this long.
_WATCHED_FOR = timedelta(days=30)
# A command older than this may have a pause behind it in Kafka, which must be read first.
_FRESH_FOR = timedelta(seconds=1)


class Cashier:
    def __init__(self, context: Context, shop: str, backend: Backend) -> None:
        self._shop = shop
        self._backend = backend
        self._terms = context.settings.shops[shop].backend
        self._expiry = context.settings.timing.command_expiry
        self._lag = context.lag
        self.paying = Queue(f"pay:{shop}", self._pay)
        self.watching = Queue(f"watch:{shop}", self._watch)
        self.hearing = Queue(f"hear:{shop}", self._hear)

    async def reserve(self, transaction: Transaction, command: RefundOrdered) -> None:
        """Step 1. A payout is remembered for ever, so its command can never be obeyed twice."""
        if await ledger.find(transaction.sql, command.payout_id):
            return
        if await ledger.has_room(transaction.sql, self._shop, command):
            await ledger.report(transaction, self._shop, Payout.reserve(command))
            transaction.enqueue(self.paying.name, command.payout_id)
        else:
            await ledger.report(transaction, self._shop, Payout.refuse(command))

    async def take_news(self, transaction: Transaction, news: ProviderNews) -> None:
        """A provider's account may serve other shops, whose refunds are not this one's business."""
        query = "SELECT true FROM shares WHERE key = $1 AND shop = $2"
        payout_id = payout_of(news.refund_key)
        if payout_id and await transaction.sql.fetchval(query, news.refund_key, self._shop):
            transaction.enqueue(self.hearing.name, payout_id, news.object_id)

    async def _pay(self, job: Job) -> None:
        payout = await self._load(job.database.pool, job.key)
        try:
            if payout.status is PayoutStatus.RESERVED:
                unsent = await self._clear_for_sending(job, payout)
            else:
                unsent = await self._look_before_resending(job)
            for share in unsent:
                await self._send(job, payout.command, share)
        except RetryLater:
            if payout.sent_at is None or now() - payout.sent_at < self._expiry:
                raise
            async with self._changing(job) as (_, payout):
                payout.give_up()

    async def _clear_for_sending(self, job: Job, payout: Payout) -> list[ShareResult]:
        """Step 2, and the commit that begins step 3. That commit holds only under our lease."""
        command, file = payout.command, None
        if not await self._reason_to_void(job.database.pool, command):
            file = await self._file(command)
            if now() - command.issued_at > _FRESH_FOR:
                await self._lag.require_caught_up()
        order = file.order if file else None
        async with job.transaction() as transaction:
            payout = await self._load(transaction.sql, job.key, lock=True)
            if payout.status is not PayoutStatus.RESERVED:
                raise RetryLater("the payout moved on meanwhile")
            cause = await self._reason_to_void(transaction.sql, command)
            if file and file.live and not self._terms.live:
                cause = VoidCause.LIVE_NOT_ALLOWED
            # Our key can be there already only if this database was restored from a backup.
            already_there = order is not None and payout.is_at_provider(order)
            if not already_there and (cause or order is None or not payout.still_fits(order)):
                payout.void(cause or VoidCause.FACTS_CHANGED)
                await ledger.report(transaction, self._shop, payout)
                return []
            payout.begin_sending(now())
            await ledger.save(transaction, self._shop, payout)
        return await self._look_before_resending(job) if already_there else payout.shares

    async def _reason_to_void(self, sql: Sql, command: RefundOrdered) -> VoidCause | None:
        if await ledger.is_paused(sql, self._shop, command):
            return VoidCause.PAUSED
        return VoidCause.EXPIRED if now() - command.issued_at > self._expiry else None

    async def _look_before_resending(self, job: Job) -> list[ShareResult]:
        """An earlier call may have taken effect. Finding nothing does not prove that it did not."""
        payout = await self._load(job.database.pool, job.key)
        if not payout.having(PayoutStatus.SENDING):
            return []
        order = await self._order(payout.command)
        async with self._changing(job) as (_, payout):
            if order:
                payout.found_in(order)
            assert payout.sent_at is not None
            key_is_fresh = now() - payout.sent_at < self._terms.key_lifetime / 2
            if not (order and key_is_fresh and payout.still_fits(order)):
                payout.give_up()
        unsent = payout.having(PayoutStatus.SENDING)
        if unsent:
            await self._lag.require_caught_up()
            if await ledger.is_paused(job.database.pool, self._shop, payout.command):
                raise RetryLater("payouts are paused")
        return unsent

    async def _send(self, job: Job, command: RefundOrdered, share: ShareResult) -> None:
        """Steps 3 and 4."""
        try:
            refund = await self._backend.refund(
                command.order, share.payment_id, share.amount, share.key
            )
        except Declined:
            refund = None
        except Inconclusive as error:
            raise Unavailable(error.cause) from None
        async with self._changing(job) as (_, payout):
            if refund:
                payout.reported(share.key, refund)
            else:
                payout.declined(share.key)
            if not payout.having(PayoutStatus.SENDING):
                job.finish()

    async def _watch(self, job: Job) -> None:
        """Events may never come, so a refund is read again until it can change no more."""
        payout = await self._load(job.database.pool, job.key)
        try:
            order = await self._order(payout.command)
        except Unavailable:
            order = None
        async with self._changing(job) as (transaction, payout):
            if order:
                payout.found_in(order)
            await transaction.set_timer(self.watching.name, job.key, self._next_look(payout))
            job.finish()

    async def _hear(self, job: Job) -> None:
        """Events come late, twice and out of order, so the refund itself is read."""
        refund = await self._backend.announced_refund(job.payload)
        if refund and refund.key:
            async with self._changing(job) as (_, payout):
                payout.reported(refund.key, refund)
                job.finish()

    @asynccontextmanager
    async def _changing(self, job: Job) -> AsyncIterator[tuple[Transaction, Payout]]:
        async with job.transaction() as transaction:
            payout = await self._load(transaction.sql, job.key, lock=True)
            before = list(payout.shares)
            yield transaction, payout
            if payout.shares != before:
                await ledger.report(transaction, self._shop, payout)
                await transaction.set_timer(self.watching.name, job.key, self._next_look(payout))

    def _next_look(self, payout: Payout) -> datetime | None:
        if payout.having(PayoutStatus.PENDING) or payout.having(PayoutStatus.UNKNOWN):
            return now() + self._terms.poll_pending
        recent = payout.sent_at is not None and now() - payout.sent_at < _WATCHED_FOR
        if recent and payout.having(PayoutStatus.SUCCEEDED):
            return now() + self._terms.poll_succeeded
        return None

    async def _order(self, command: RefundOrdered) -> Order | None:
        file = await self._file(command)
        return file.order if file else None

    async def _file(self, command: RefundOrdered) -> OrderFile | None:
        try:
            return await self._backend.order(command.order)
        except Inconclusive:
            return None

    @staticmethod
    async def _load(sql: Sql, payout_id: str, *, lock: bool = False) -> Payout:
        payout = await ledger.find(sql, payout_id, lock=lock)
        assert payout is not None, "a job commits together with its payout"
        return payout
