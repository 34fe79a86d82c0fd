"""Consults the rules. The shop is asked first; the verdict and its reservation commit together."""

import asyncio
from dataclasses import replace
from functools import partial

from refundry.contracts.codes import Trigger
from refundry.contracts.facts import Claim, Facts, Proposal, RuleCheck, Verdict
from refundry.decision.domain.case import Case
from refundry.decision.domain.deciding import on_verdict, pays
from refundry.decision.domain.lookup import (
    Lookup,
    gather,
    must_wait_for_shop,
    orders_to_choose_from,
)
from refundry.decision.domain.shop_context import ShopContext
from refundry.decision.store import cases, limits, oversight
from refundry.decision.store.customers import Person, customer_ids
from refundry.decision.store.shops import LockedShop
from refundry.decision.store.spikes import find_spike, pause_for_spike
from refundry.ports.backend import Backend
from refundry.ports.errors import Inconclusive, Unavailable
from refundry.ports.rule_check import RuleChecker
from refundry.rules.days import next_midnight
from refundry.rules.order_choice import infer_order
from refundry.rules.verdict import decide
from refundry.runtime.config.fingerprints import Fingerprints
from refundry.runtime.db.batching import Batcher
from refundry.runtime.db.database import DATABASE_ERRORS, Sql, Transaction
from refundry.runtime.jobs.retry import RetryLater
from refundry.runtime.jobs.workers import Job, LeaseLost
from refundry.runtime.telemetry.logs import log

# A case that keeps changing under us gives its worker back, and is tried again.
_ROUNDS_PER_ATTEMPT = 20
_FAILURES_IN_AN_OUTAGE = 5


class _NeedsRuleCheck(Exception):
    """Leaves the transaction, because no outside call is made inside one."""

    def __init__(self, facts: Facts, proposal: Proposal) -> None:
        self.facts, self.proposal = facts, proposal


class Decider:
    def __init__(
        self,
        context: ShopContext,
        backend: Backend,
        rule_checker: RuleChecker | None,
        fingerprints: Fingerprints,
        sql: Sql,
    ) -> None:
        async def ids_of(people: list[Person]) -> list[str | None]:
            ids = await customer_ids(sql, people)
            return [ids[person] for person in people]

        self._customers = Batcher(ids_of)
        self._cases: Batcher[str, cases.Stored] = Batcher(partial(cases.peek_all, sql))
        self._context, self._backend, self._rule_checker = context, backend, rule_checker
        self._fingerprints = fingerprints

    async def decide(self, job: Job) -> None:
        patient = job.age < self._context.policy.deadlines.shop
        for _ in range(_ROUNDS_PER_ATTEMPT):
            stored = await self._cases.ask(job.key)
            if not stored.case.needs_deciding:
                return
            try:
                await self._decide_once(job, stored, patient=patient)
            except (RetryLater, LeaseLost, *DATABASE_ERRORS):
                raise
            except Exception as error:
                if patient:
                    raise
                # Whatever is wrong with this order, its case must reach a person in the end.
                log.error("decided_without_order", case=job.key, exc_info=error)
                await self._decide_on(job, stored, Lookup("unavailable"))
            if job.finished:
                return
        raise RetryLater("the case has more to decide")

    async def release(self, job: Job) -> None:
        """Decides again, oldest first, the cases that only a pause or the daily limit held."""
        async with job.transaction() as transaction:
            shop = await LockedShop.lock(transaction, self._context)
            held = await transaction.sql.fetch(
                "SELECT id FROM cases WHERE shop = $1 AND held_since IS NOT NULL "
                "ORDER BY held_since, (body ->> 'ticket_id')::bigint",
                self._context.shop,
            )
            # The daily limit lifts then. The timer's key is its own, so it holds up no release.
            midnight = next_midnight(shop.now, self._context.time_zone)
            await transaction.set_timer(self._context.release_queue, "midnight", midnight)
        failures: list[Unavailable] = []
        for row in () if shop.pause else held:
            try:
                await self._release_case(job, row["id"])
            except Unavailable as error:
                # One order that the shop chokes on holds up no other. An outage holds up all.
                failures.append(error)
                if len(failures) >= _FAILURES_IN_AN_OUTAGE:
                    break
        if failures:
            raise failures[0]

    async def _release_case(self, job: Job, case_id: str) -> None:
        patient = job.age < self._context.policy.deadlines.shop
        for _ in range(_ROUNDS_PER_ATTEMPT):
            stored = await self._cases.ask(case_id)
            if not stored.case.is_held:
                return
            # Anything else that the case has to decide comes first, and takes a round.
            decided = await self._decide_once(job, stored, patient=patient)
            if decided and not stored.case.needs_deciding:
                return

    async def _decide_once(self, job: Job, stored: cases.Stored, *, patient: bool) -> bool:
        """False if the case changed meanwhile, so that the facts must be read again."""
        lookup = await self._look_up(stored, patient=patient)
        return await self._decide_on(job, stored, lookup)

    async def _decide_on(self, job: Job, stored: cases.Stored, lookup: Lookup) -> bool:
        check = None
        subject = limits.Subject.of(self._context, stored.case.id, lookup.order, lookup.payer)
        for _ in range(_ROUNDS_PER_ATTEMPT):
            try:
                await job.commit(partial(self._commit, job, stored, lookup, check), subject)
            except cases.VersionConflict:
                return False
            except _NeedsRuleCheck as needed:
                assert self._rule_checker is not None
                check = await self._rule_checker.ask(
                    self._context.shop, needed.facts, needed.proposal
                )
            else:
                return True
        return False

    async def _look_up(self, stored: cases.Stored, *, patient: bool) -> Lookup:
        claim = stored.case.claim
        if claim is None:
            return Lookup("skipped")
        if claim.order:
            given = await self._order(stored.case, claim.order, patient=patient)
            if given.result != "not_found" or claim.chosen_on_form:
                return given
            return replace(await self._recent_orders(stored, claim), result="not_found")
        listed = await self._recent_orders(stored, claim)
        if (number := infer_order(claim, listed.recent_orders)) is None:
            return listed
        chosen = await self._order(stored.case, number, patient=patient)
        return replace(chosen, recent_orders=listed.recent_orders) if chosen.order else listed

    async def _order(self, case: Case, number: str, *, patient: bool) -> Lookup:
        try:
            file = await self._backend.order(number, with_history=True)
        except Inconclusive as error:
            log.warning("order_inconclusive", case=case.id, cause=error.cause)
            return Lookup(error.result)
        except Unavailable as error:
            if patient and must_wait_for_shop(case):
                raise
            log.warning("decided_without_shop", case=case.id, cause=error.cause)
            return Lookup("unavailable")
        if file is None:
            return Lookup("not_found")
        payer = await self._customers.ask(
            Person(self._context.shop, tuple(self._fingerprints.of(file.email)))
        )
        return Lookup(
            "found", file.order, payer, file.other_refunds, None, file.line_names, file.parcels
        )

    async def _recent_orders(self, stored: cases.Stored, claim: Claim) -> Lookup:
        """Reads the sender's own orders. A shop that cannot say is not waited for: we ask."""
        backend, email = self._backend, stored.particulars.email
        if not (claim.verified and email and self._context.policy.offer_recent_orders):
            return Lookup("skipped")
        try:
            recent = await backend.commerce.recent_orders(email)
            files = await asyncio.gather(*(backend.order(order.id) for order in recent))
        except (Unavailable, Inconclusive):
            return Lookup("skipped")
        listed = {r: (f.order, f.line_names) for r, f in zip(recent, files, strict=True) if f}
        return orders_to_choose_from(claim, stored.particulars.mentions, listed)

    async def _commit(
        self,
        job: Job,
        stored: cases.Stored,
        lookup: Lookup,
        check: RuleCheck | None,
        transaction: Transaction,
    ) -> None:
        context, case_id = self._context, stored.case.id
        locked = await cases.lock(transaction, context, case_id)
        if locked.stored.version != stored.version:
            raise cases.VersionConflict
        shop = await LockedShop.lock(transaction, context)
        if lookup.order:
            usage = await limits.read_usage(shop, case_id, lookup.order, lookup.payer)
            lookup = replace(lookup, usage=usage)
        update, facts = gather(replace(locked.update, now=shop.now), lookup, context.reviewers)
        facts, verdict = await self._judge(shop, facts, check)
        only_looking = update.case.due is Trigger.AGENT
        update = on_verdict(update, facts, verdict)
        await oversight.take_review(shop, facts, verdict)
        if facts.shadow and not only_looking and verdict.proposal and verdict.proposal.rule:
            limits.store_shadow(transaction, context.shop, facts, verdict.proposal.amount)
        await cases.save(transaction, context, locked, update)
        if job.queue == context.deciding_queue and not update.case.needs_deciding:
            job.finish()

    async def _judge(
        self, shop: LockedShop, facts: Facts, check: RuleCheck | None
    ) -> tuple[Facts, Verdict]:
        """Two facts are sought only when money would move: the outside check, and a spike."""
        policy = self._context.policy
        verdict = decide(facts, policy)
        proposal = verdict.proposal
        if proposal and pays(facts, verdict) and self._rule_checker:
            if check is None or check.amount != proposal.amount:
                raise _NeedsRuleCheck(facts, proposal)
            facts = facts.model_copy(update={"rule_check": check})
            verdict = decide(facts, policy)
        if (
            proposal
            and proposal.amount
            and facts.usage
            and pays(facts, verdict)
            and not facts.review
        ):
            spike = await find_spike(shop, facts.claim.last_asked_at, proposal.amount)
            if spike:
                await pause_for_spike(shop, spike)
                paused = {"paused": True, "pause_sequence": shop.pause_sequence}
                facts = facts.model_copy(update={"usage": facts.usage.model_copy(update=paused)})
                verdict = decide(facts, policy)
        return facts, verdict
