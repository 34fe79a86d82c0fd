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
from refundry.contracts.particulars import Particulars
from refundry.contracts.payouts import PayoutChanged, PayoutResult
from refundry.contracts.tickets import TicketRead
from refundry.decision.core import conversation, deadlines, outcomes
from refundry.decision.core.case import Awaiting, Case
from refundry.decision.core.deciding import Lookup, act, gather, payout_for
from refundry.decision.core.turn import IllegalTransition, Turn
from refundry.rules.terms import Policy

News = TicketRead | PayoutChanged | Delivery
_Step = Callable[[Turn], None]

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
    particulars: Particulars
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
        case, last = start.case.model_copy(deep=True), moves[-1]
        for moved in moves:
            if moved.payout_id and moved.verdict:
                case.payouts.append(payout_for(moved, moved.verdict))
            for payout in case.payouts:
                if moved.facts.payout and moved.facts.payout.payout_id == payout.command.payout_id:
                    payout.result = moved.facts.payout
        case.state, case.reasons, case.rule = last.state, last.reasons, last.rule
        case.sequence, case.claim, case.shadow = last.sequence, last.facts.claim, last.facts.shadow
        case.due = case.question = case.screen = case.deadline = case.undelivered = None
        case.clicks = []
        unheard = tuple(one for one in start.unheard if not _pass_over(case, one, last))
        turn = Turn(case, self.latest_policy, self.time_zone, self.now)
        if case.payout_in_flight and case.state is State.EXECUTING:
            # The result is still reported. If there is none, the hold stops a second attempt.
            turn.amend(hold=Reason.RESTORED)
            turn.await_(Awaiting.OUTCOME, turn.policy.deadlines.command)
        elif not case.shadow:
            turn.hand_over(Trigger.OUTCOME, Reason.RESTORED)
        return self._hear_what_moves_nothing(Retraced(case, start.particulars, unheard))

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
            choices: list[_Step] = [partial(_decide, due[0]), deadlines.wake]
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
        turn = Turn(state.case.working_copy(), policy, self.time_zone, at, state.particulars)
        try:
            step(turn)
        except (_Misfit, IllegalTransition, outcomes.UnknownPayout, AssertionError):
            return None
        made = [_gist(event) for event in turn.events if isinstance(event, CaseMoved)]
        if made != [_gist(moved) for moved in due[: len(made)]]:
            return None
        return Retraced(turn.case, turn.particulars, state.unheard)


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
        return partial(conversation.hear, news=news, sender=sender)
    if isinstance(news, PayoutChanged):
        return partial(outcomes.learn, outcome=news)
    return partial(_confirm, news)


def _confirm(delivery: Delivery, turn: Turn) -> None:
    if delivery.sequence > turn.case.sequence:
        raise _Misfit
    deadlines.confirm(turn, delivery)


def _decide(moved: CaseMoved, turn: Turn) -> None:
    """What the shop said and what the rules made of it are taken from the record."""
    case, facts = turn.case, moved.facts
    consulted = moved.verdict is not None or case.due is moved.trigger is Trigger.AGENT
    if not (consulted and case.claim and (case.needs_deciding or case.is_held)):
        raise _Misfit
    # The shop's names for its lines are in no record.
    turn.amend(lines=turn.claim.lines or facts.claim.lines)
    lookup = Lookup(facts.lookup, facts.order, line_names=turn.particulars.line_names)
    if _own_part(gather(turn, lookup, Reviewers())) != _own_part(facts):
        raise _Misfit
    act(turn, facts, moved.verdict or Verdict(state=case.state))


def _own_part(facts: Facts) -> object:
    review = (facts.review.click, facts.review.screen) if facts.review else None
    return facts.now, facts.shadow, facts.claim, facts.payout, review


def _pass_over(case: Case, arrival: Arrival, last: CaseMoved) -> bool:
    """Whether the last transition has it behind it. If so, the case is marked as having heard."""
    news = arrival.news
    if isinstance(news, Delivery):
        return news.sequence < last.sequence
    if isinstance(news, TicketRead):
        if earlier := arrival.at <= last.facts.now:
            case.read_through = max(case.read_through, news.read_through)
        return earlier
    for payout in case.payouts:
        if payout.result == PayoutResult.model_validate(news.model_dump()):
            payout.outcomes_seen = max(payout.outcomes_seen, news.sequence)
    # Those up to `outcomes_seen` now move nothing.
    return False
