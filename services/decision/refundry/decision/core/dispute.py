"""A dispute's case. The provider's record moves it; only a named person's click responds."""

from dataclasses import dataclass, field
from datetime import datetime

from pydantic import BaseModel, Field

from refundry.contracts.codes import ClickAction, Reason, Refusal, Role, State, Trigger
from refundry.contracts.decisions import Reviewers
from refundry.contracts.disputes import (
    MOST_ADDED_FILES,
    MOST_EVIDENCE_BYTES,
    DisputeFacts,
    DisputeMoved,
    DisputeNotice,
    DisputeStatus,
    ResponseEnded,
    ResponseOrdered,
)
from refundry.contracts.envelope import Payload
from refundry.contracts.particulars import Particulars
from refundry.contracts.tickets import Click
from refundry.rules.approval import role_of
from refundry.rules.days import day_of
from refundry.rules.evidence import assess
from refundry.rules.terms import Policy

_ENDINGS = {
    DisputeStatus.WON: Reason.DISPUTE_WON,
    DisputeStatus.LOST: Reason.DISPUTE_LOST,
    DisputeStatus.CLOSED: Reason.INQUIRY_CLOSED,
    DisputeStatus.UNDER_REVIEW: Reason.EVIDENCE_SUBMITTED,
}


class DisputeCase(BaseModel):
    id: str
    ticket_id: int | None = None
    sequence: int = 0
    state: State = State.UNDECIDED
    reasons: tuple[Reason, ...] = ()
    facts: DisputeFacts | None = None
    prompt: int = 0
    # The latest of the times before the deadline at which someone has been told.
    warned_at: datetime | None = None
    clicks: list[Click] = Field(default_factory=list)
    last_audit_id: int = 0
    response: ResponseOrdered | None = None
    ordered_at: datetime | None = None
    ending: ResponseEnded | None = None

    @property
    def has_ended(self) -> bool:
        return self.facts is not None and self.facts.dispute.status.is_final


@dataclass
class DisputeTurn:
    case: DisputeCase
    facts: DisputeFacts
    policy: Policy
    reviewers: Reviewers
    time_zone: str
    now: datetime
    particulars: Particulars = field(default_factory=Particulars)
    # False when the provider did not answer, so that `facts` are the last that were known.
    fresh: bool = True
    events: list[Payload] = field(default_factory=list)

    def run(self) -> None:
        case, before = self.case, self.case.facts
        case.facts = self.facts
        self._take_in_ending()
        self._follow_provider(before)
        while case.clicks:
            self._judge(case.clicks.pop(0))
        self._watch_the_clock()

    @property
    def next_alarm(self) -> datetime | None:
        case = self.case
        if case.state is State.EXECUTING and case.ordered_at:
            return case.ordered_at + self.policy.deadlines.command
        times = [at for at, _ in self._warnings()] if case.state is State.IN_REVIEW else []
        return min((at for at in times if at > self.now), default=None)

    def _take_in_ending(self) -> None:
        case, ending, response = self.case, self.case.ending, self.case.response
        case.ending = None
        if not (ending and response and ending.transition == response.transition):
            return
        if ending.result == "done" and case.state is not State.COMPLETED:
            submitted = response.response == "submit"
            done = Reason.EVIDENCE_SUBMITTED if submitted else Reason.DISPUTE_ACCEPTED
            self._move(Trigger.OUTCOME, State.COMPLETED, done)
        elif ending.result == "not_sent":
            case.response = None
            if case.state is not State.COMPLETED:
                self._open(Trigger.OUTCOME, Reason.RESPONSE_FAILED)
        elif case.state is State.EXECUTING:
            self._move(Trigger.OUTCOME, State.IN_REVIEW, Reason.RESPONSE_UNKNOWN)

    def _follow_provider(self, before: DisputeFacts | None) -> None:
        case, dispute = self.case, self.facts.dispute
        if ending := _ENDINGS.get(dispute.status):
            if case.reasons != (ending,):
                self._move(Trigger.PROVIDER, State.COMPLETED, ending)
            return
        # An inquiry that becomes a chargeback, or an appeal, asks for a response anew.
        was = (before.dispute.inquiry, before.dispute.due_at) if before else None
        came_back = before is not None and before.dispute.status in _ENDINGS
        answered = case.state is State.COMPLETED
        if before is None or came_back or (answered and was != (dispute.inquiry, dispute.due_at)):
            case.response = None
            unclear = dispute.status is DisputeStatus.UNKNOWN
            self._open(
                Trigger.PROVIDER, Reason.DISPUTE_UNCLEAR if unclear else Reason.DISPUTE_OPENED
            )
        elif case.state is State.IN_REVIEW and _evidence_in(before) != _evidence_in(self.facts):
            self._open(Trigger.PROVIDER, Reason.FACTS_CHANGED)

    def _open(self, trigger: Trigger, reason: Reason) -> None:
        self.case.prompt, self.case.warned_at = self.case.sequence + 1, None
        self._move(trigger, State.IN_REVIEW, reason)

    def _judge(self, click: Click) -> None:
        case, dispute = self.case, self.facts.dispute
        if refusal := self._refusal(click):
            self._move(Trigger.CLICK, case.state, *case.reasons, click=click, refusal=refusal)
            return
        assert case.ticket_id is not None
        self._move(Trigger.CLICK, State.EXECUTING, click=click)
        case.ordered_at = self.now
        case.response = ResponseOrdered(
            case_id=case.id,
            dispute_id=dispute.id,
            transition=case.sequence,
            response="submit" if click.action is ClickAction.SUBMIT else "accept",
            ticket_id=case.ticket_id,
            papers=click.papers,
            submissions_seen=dispute.submissions,
        )
        self.events.append(case.response)

    def _refusal(self, click: Click) -> Refusal | None:
        case, amount = self.case, self.facts.dispute.amount
        role = role_of(click, self.reviewers)
        ceilings = self.policy.ceilings(amount.currency, day_of(self.now, self.time_zone))
        # Conceding gives the money up, so it needs whoever could refund as much.
        too_much = ceilings is None or amount.major > ceilings.band_2
        checks = {
            Refusal.NOT_AUTHORISED: role is None or not click.by_independent_agent,
            Refusal.WRONG_MACRO: click.action not in (ClickAction.SUBMIT, ClickAction.ACCEPT),
            Refusal.STALE: case.state is not State.IN_REVIEW or click.answers != case.prompt,
            Refusal.PAYOUT_UNRESOLVED: case.response is not None,
            Refusal.SHOP_UNAVAILABLE: not self.fresh,
            Refusal.NEEDS_OWNER: click.action is ClickAction.ACCEPT
            and too_much
            and role is not Role.OWNER,
            Refusal.PAPERS_UNFIT: click.action is ClickAction.SUBMIT and not _papers_fit(click),
        }
        return next((refusal for refusal, stands in checks.items() if stands), None)

    def _watch_the_clock(self) -> None:
        case, alarm = self.case, self.next_alarm
        if case.state is State.EXECUTING and alarm and alarm <= self.now:
            self._move(Trigger.DEADLINE, State.IN_REVIEW, Reason.RESPONSE_UNKNOWN)
        # Of the warnings that are due, only the most urgent is given.
        passed = max(
            (warning for warning in self._warnings() if warning[0] <= self.now), default=None
        )
        if case.state is State.IN_REVIEW and passed and passed[0] != case.warned_at:
            case.warned_at = passed[0]
            self._move(Trigger.DEADLINE, State.IN_REVIEW, case.reasons[0], passed[1])

    def _warnings(self) -> list[tuple[datetime, Reason]]:
        due_at, terms = self.facts.dispute.due_at, self.policy.disputes
        if due_at is None:
            return []
        return [
            *((due_at - before, Reason.DEADLINE_NEAR) for before in terms.remind_before),
            (due_at - terms.tell_owner_before, Reason.OWNER_TOLD),
            (due_at, Reason.DEADLINE_MISSED),
        ]

    def _move(
        self,
        trigger: Trigger,
        state: State,
        *reasons: Reason,
        click: Click | None = None,
        refusal: Refusal | None = None,
    ) -> None:
        case = self.case
        case.sequence, case.state, case.reasons = case.sequence + 1, state, reasons
        moved = DisputeMoved(
            case_id=case.id,
            ticket_id=case.ticket_id,
            sequence=case.sequence,
            state=state,
            reasons=reasons,
            refusal=refusal,
            facts=self.facts,
            assessment=assess(self.facts, self.policy),
            time_zone=self.time_zone,
            trigger=trigger,
            click=click,
            role=role_of(click, self.reviewers) if click else None,
            policy_hash=self.policy.hash,
        )
        notice = DisputeNotice(
            **dict(moved),
            prompt=case.prompt,
            owners=self.reviewers.owners,
            particulars=self.particulars,
        )
        self.events += [moved, notice]


def _evidence_in(facts: DisputeFacts) -> DisputeFacts:
    """The provider moving its money about changes nothing that a reviewer has read."""
    dispute = facts.dispute.model_copy(update={"withdrawn": None, "fees": None})
    return facts.model_copy(update={"dispute": dispute})


def _papers_fit(click: Click) -> bool:
    kinds = [paper.kind for paper in click.papers]
    return (
        {"pack", "response"} <= set(kinds)
        and kinds.count("file") <= MOST_ADDED_FILES
        and all(paper.sha256 and paper.size for paper in click.papers)
        and sum(paper.size for paper in click.papers) <= MOST_EVIDENCE_BYTES
    )
