"""Runs the jobs that decide cases: it asks the shop, and then has the verdict written."""

from dataclasses import replace
from functools import partial

from refundry.decision.domain.lookup import Lookup
from refundry.decision.domain.shop_context import ShopContext
from refundry.decision.jobs.order_lookup import OrderFinder
from refundry.decision.jobs.verdicts import (
    DecisionRequest,
    NeedsRuleCheck,
    VerdictWriter,
    VersionConflict,
)
from refundry.decision.store import cases
from refundry.decision.store.cases import StoredCase
from refundry.decision.store.customers import Payer
from refundry.decision.store.shops import LockedShop
from refundry.ports.errors import Unavailable
from refundry.ports.rule_check import RuleChecker
from refundry.rules.days import next_midnight
from refundry.runtime.db.batching import Batcher
from refundry.runtime.db.database import DATABASE_ERRORS, Database
from refundry.runtime.jobs.retry import RetryLater
from refundry.runtime.jobs.workers import Job, LeaseLost
from refundry.runtime.telemetry.logs import log
from refundry.runtime.telemetry.tracing import traceparent

# A case that keeps changing under us gives its worker back, and is tried again.
_ROUNDS_PER_ATTEMPT = 20
_FAILURES_IN_AN_OUTAGE = 5


class Decider:
    """Handles one shop's deciding and release queues."""

    def __init__(
        self,
        context: ShopContext,
        orders: OrderFinder,
        rule_checker: RuleChecker | None,
        database: Database,
    ) -> None:
        self._context, self._orders, self._rule_checker = context, orders, rule_checker
        self._cases: Batcher[str, StoredCase] = Batcher(partial(cases.find, database.pool))
        self._verdicts = VerdictWriter(context, database, has_rule_check=rule_checker is not None)

    async def decide(self, job: Job) -> None:
        """Decides the job's case until it has nothing more to decide."""
        stored = job.loaded if isinstance(job.loaded, StoredCase) else None
        for _ in range(_ROUNDS_PER_ATTEMPT):
            stored = stored or await self._cases.ask(job.key)
            if not stored.case.needs_deciding:
                return
            try:
                await self._decide_once(job, stored)
            except (RetryLater, LeaseLost, *DATABASE_ERRORS):
                raise
            except Exception as error:
                if self._is_patient(job):
                    raise
                # Whatever is wrong with this order, its case must reach a person in the end.
                log.error("decided_without_order", case=job.key, exc_info=error)
                await self._decide_on(job, stored, Lookup("unavailable"), Payer())
            if job.finished:
                return
            stored = None
        raise RetryLater("the case has more to decide")

    async def release(self, job: Job) -> None:
        """Decides again, oldest first, the cases that only a pause or the daily limit held."""
        async with job.transaction() as transaction:
            shop = await LockedShop.lock(transaction, self._context)
            held = await cases.held_ids(transaction.sql, self._context.shop)
            # The daily limit lifts then. The timer's key is its own, so it holds up no release.
            midnight = next_midnight(shop.now, self._context.time_zone)
            transaction.set_timer(self._context.release_queue, "midnight", midnight)
        failures: list[Unavailable] = []
        for case_id in () if shop.pause else held:
            try:
                await self._release_case(job, case_id)
            except Unavailable as error:
                # One order that the shop chokes on holds up no other. An outage holds up all.
                failures.append(error)
                if len(failures) >= _FAILURES_IN_AN_OUTAGE:
                    break
        if failures:
            raise failures[0]

    async def _release_case(self, job: Job, case_id: str) -> None:
        for _ in range(_ROUNDS_PER_ATTEMPT):
            stored = await self._cases.ask(case_id)
            if not stored.case.is_held:
                return
            # Anything else that the case has to decide comes first, and takes a round.
            if await self._decide_once(job, stored) and not stored.case.needs_deciding:
                return

    def _is_patient(self, job: Job) -> bool:
        """Says whether the job still waits for a shop that does not answer."""
        return job.age < self._context.policy.deadlines.shop

    async def _decide_once(self, job: Job, stored: StoredCase) -> bool:
        """Asks the shop and decides. Returns False if the case changed meanwhile."""
        lookup, payer = await self._orders.look_up(stored, patient=self._is_patient(job))
        return await self._decide_on(job, stored, lookup, payer)

    async def _decide_on(self, job: Job, stored: StoredCase, lookup: Lookup, payer: Payer) -> bool:
        request = DecisionRequest(job, stored, lookup, payer, traceparent())
        for _ in range(_ROUNDS_PER_ATTEMPT):
            try:
                await self._verdicts.decide(request)
            except VersionConflict:
                return False
            except NeedsRuleCheck as needed:
                assert self._rule_checker is not None
                shop = self._context.shop
                check = await self._rule_checker.ask(shop, needed.facts, needed.proposal)
                request = replace(request, check=check)
            else:
                return True
        return False
