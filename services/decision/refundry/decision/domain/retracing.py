"""Brings a case from an older copy up to its last published transition.

A transition records less than a case remembers, and nothing records the order in which the case
heard from the customer, the executor and the notifier. So its events go through the real steps
again, until an order is found that gives exactly the published transitions. Whatever that order
has no need of is left for the service to take in afterwards, as if it had come late.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import NamedTuple

from refundry.contracts.codes import Reason, State, Trigger
from refundry.contracts.decisions import CaseMoved, Reviewers
from refundry.contracts.facts import Facts, Verdict
from refundry.contracts.notices import Delivery
from refundry.contracts.payouts import PayoutChanged, PayoutResult
from refundry.contracts.personal_data import PersonalData
from refundry.contracts.tickets import TicketRead
from refundry.decision.domain import conversation, deadlines, outcomes
from refundry.decision.domain.case import Awaiting, Case
from refundry.decision.domain.deciding import on_verdict, payout_for
from refundry.decision.domain.lookup import Lookup, gather
from refundry.decision.domain.update import CaseUpdate, IllegalTransition
from refundry.rules.terms import Policy

News = TicketRead | PayoutChanged | Delivery
_Step = Callable[[CaseUpdate], CaseUpdate]

# An order that fits is nearly always the first that is tried.
_TRIES_PER_EVENT = 200
# These differ if Refundry was upgraded meanwhile.
_OF_THE_RELEASE = {"policy_hash", "rules_version", "authority_version", "facts_fingerprint"}


class Arrival(NamedTuple):
    at: datetime
    news: News


@dataclass(frozen=True)
class Retraced:
    case: Case
    particulars: PersonalData
    # What it has yet to take in, oldest first.
    unheard: tuple[Arrival, ...]


class _Misfit(Exception):
    """This step is not the one that was taken."""


@dataclass(frozen=True)
class Retracer:
    # By their hashes.
    policies: Mapping[str, Policy]
    latest_policy: Policy
    time_zone: str
    now: datetime

    def retrace(self, start: Retraced, moves: Sequence[CaseMoved]) -> Retraced | None:
        """None if no order fits, because an event is missing or the steps have changed."""
        to_try, tried = [start], set[object]()
        most = _TRIES_PER_EVENT * (len(moves) + len(start.unheard) + 1)
        while to_try and len(tried) < most:
            state = to_try.pop()
            if not (due := moves[state.case.sequence - start.case.sequence :]):
                return self._hear_what_moves_nothing(state)
            name = state.case.model_dump_json(), tuple(map(id, state.unheard))
            if name not in tried:
                tried.add(name)
                to_try += reversed(list(self._following(state, due)))
        return None

    def salvage(self, start: Retraced, moves: Sequence[CaseMoved]) -> Retraced:
        """Takes the case's standing and its payouts from the record, and gives it to a person."""
        case, last = start.case, moves[-1]
        for moved in moves:
            if moved.payout_id and moved.verdict:
                case = case.replace(payouts=(*case.payouts, payout_for(moved, moved.verdict)))
            result = moved.facts.payout
            for payout in case.payouts:
                if result and result.payout_id == payout.command.payout_id:
                    case = case.replace(payouts=case.payouts_with(payout.replace(result=result)))
        case = case.replace(
            state=last.state,
            reasons=last.reasons,
            rule=last.rule,
            sequence=last.sequence,
            claim=last.facts.claim,
            shadow=last.facts.shadow,
            clicks=(),
            **dict.fromkeys(("due", "question", "screen", "deadline", "undelivered")),
        )
        unheard = tuple(one for one in start.unheard if not _is_behind(one, last))
        for arrival in start.unheard:
            case = _marked_as_heard(case, arrival, last)
        update = CaseUpdate(case, self.latest_policy, self.time_zone, self.now)
        if case.payout_in_flight and case.state is State.EXECUTING:
            # The result is still reported. If there is none, the hold stops a second attempt.
            update = update.with_claim(hold=Reason.RESTORED)
            update = update.with_deadline(Awaiting.OUTCOME, update.policy.deadlines.command)
        elif not case.shadow:
            update = update.hand_over(Trigger.OUTCOME, Reason.RESTORED)
        return self._hear_what_moves_nothing(Retraced(update.case, start.particulars, unheard))

    def _following(self, state: Retraced, due: Sequence[CaseMoved]) -> Iterator[Retraced]:
        """The likeliest first: what had been published by the time of the next transition."""
        facts = due[0].facts
        policy = self.policies.get(due[0].policy_hash, self.latest_policy)
        firsts = list(_first_of_each_source(state.unheard))
        alarm = min(state.case.next_alarm or facts.now, facts.now)
        steps: list[tuple[Arrival | None, datetime]] = [
            *((one, facts.now) for one in firsts if one.at <= facts.now),
            (None, facts.now),
            *((one, facts.now) for one in firsts if one.at > facts.now),
            (None, alarm),
        ]
        for arrival, at in steps:
            choices: list[_Step] = [partial(_decide, due[0]), deadlines.on_timer]
            for step in [_hearing(arrival.news, facts.claim.sender)] if arrival else choices:
                after = self._after(state, step, policy, at, due)
                if after:
                    yield _without(after, arrival)

    def _hear_what_moves_nothing(self, state: Retraced) -> Retraced:
        """Such as the voiding of a payout, which a later case on the order may have relied on."""
        while True:
            for arrival in _first_of_each_source(state.unheard):
                claim = state.case.claim
                step = _hearing(arrival.news, None)
                after = self._after(state, step, self.latest_policy, self.now, ())
                # Who wrote is not known here, so a message that adds to the claim has to wait.
                if after and (after.case.claim == claim or type(arrival.news) is not TicketRead):
                    state = _without(after, arrival)
                    break
            else:
                return state

    def _after(
        self, state: Retraced, step: _Step, policy: Policy, at: datetime, due: Sequence[CaseMoved]
    ) -> Retraced | None:
        """None unless the step makes the transitions that are due next, or none at all."""
        try:
            update = step(CaseUpdate(state.case, policy, self.time_zone, at, state.particulars))
        except (_Misfit, IllegalTransition, outcomes.UnknownPayout, AssertionError):
            return None
        made = [_gist(event) for event in update.events if isinstance(event, CaseMoved)]
        if made != [_gist(moved) for moved in due[: len(made)]]:
            return None
        return Retraced(update.case, update.particulars, state.unheard)


def _gist(moved: CaseMoved) -> object:
    return {name: value for name, value in moved if name not in _OF_THE_RELEASE}


def _without(state: Retraced, heard: Arrival | None) -> Retraced:
    return replace(state, unheard=tuple(one for one in state.unheard if one is not heard))


def _first_of_each_source(unheard: Sequence[Arrival]) -> Iterator[Arrival]:
    sources = set()
    for arrival in unheard:
        news = arrival.news
        source = news.payout_id if isinstance(news, PayoutChanged) else news.event_type
        if source not in sources:
            sources.add(source)
            yield arrival


def _hearing(news: News, sender: str | None) -> _Step:
    if isinstance(news, TicketRead):
        return partial(conversation.on_ticket_update, news=news, sender=sender)
    if isinstance(news, PayoutChanged):
        return partial(outcomes.on_payout_changed, outcome=news)
    return partial(_confirm, news)


def _confirm(delivery: Delivery, update: CaseUpdate) -> CaseUpdate:
    if delivery.sequence > update.case.sequence:
        raise _Misfit
    return deadlines.on_delivery(update, delivery)


def _decide(moved: CaseMoved, update: CaseUpdate) -> CaseUpdate:
    """What the shop said and what the rules made of it are taken from the record."""
    case, facts = update.case, moved.facts
    consulted = moved.verdict is not None or case.due is moved.trigger is Trigger.AGENT
    if not (consulted and case.claim and (case.needs_deciding or case.is_held)):
        raise _Misfit
    if facts.order and update.particulars.mentions:
        # The shop's names for its lines are in no record, so what they were matched to is taken.
        matched = facts.claim.model_dump(
            include={"uncounted", "some_items", "questions", "model_supplied"}
        )
        update = update.with_claim(lines=facts.claim.lines, **matched).with_particulars(mentions=())
    lookup = Lookup(facts.lookup, facts.order, line_names=update.particulars.line_names)
    update, gathered = gather(update, lookup, Reviewers())
    if _own_part(gathered) != _own_part(facts):
        raise _Misfit
    return on_verdict(update, facts, moved.verdict or Verdict(state=case.state))


def _own_part(facts: Facts) -> object:
    review = (facts.review.click, facts.review.screen) if facts.review else None
    return facts.now, facts.shadow, facts.claim, facts.payout, review


def _is_behind(arrival: Arrival, last: CaseMoved) -> bool:
    """Whether the last transition came after it. A payout's reports are always heard again."""
    if isinstance(arrival.news, Delivery):
        return arrival.news.sequence < last.sequence
    return isinstance(arrival.news, TicketRead) and arrival.at <= last.facts.now


def _marked_as_heard(case: Case, arrival: Arrival, last: CaseMoved) -> Case:
    """Marks news that the record already reflects, so that hearing it again moves nothing."""
    news = arrival.news
    if isinstance(news, TicketRead) and _is_behind(arrival, last):
        return case.replace(read_through=max(case.read_through, news.read_through))
    if isinstance(news, PayoutChanged):
        for payout in case.payouts:
            if payout.result == PayoutResult.model_validate(news.model_dump()):
                seen = payout.replace(outcomes_seen=max(payout.outcomes_seen, news.sequence))
                return case.replace(payouts=case.payouts_with(seen))
    return case
