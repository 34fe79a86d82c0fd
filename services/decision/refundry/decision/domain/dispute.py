"""A dispute's case. The provider's record moves it; only a named person's click responds."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from refundry.contracts.codes import ClickAction, Reason, Refusal, Role, State, Trigger
from refundry.contracts.decisions import Reviewers
from refundry.contracts.disputes import (
    MOST_ADDED_FILES,
    MOST_EVIDENCE_BYTES,
    DisputeFacts,
    DisputeMoved,
    DisputeNotice,
    DisputeRecord,
    DisputeStatus,
    ResponseEnded,
    ResponseOrdered,
)
from refundry.contracts.envelope import Payload
from refundry.contracts.personal_data import PersonalData
from refundry.contracts.tickets import Click, DisputeAttachment
from refundry.rules import authority, policy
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


class Attempt(BaseModel):
    """A response that was ordered. While it stands, no other can be."""

    command: ResponseOrdered
    due_at: datetime | None
    # Null until the executor has finished with it, and so will never send it again.
    result: Literal["done", "unknown"] | None = None
    # When it was ordered, and then when the executor finished.
    at: datetime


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
    # The latest pack was made while the order could not be read.
    pack_is_partial: bool = False
    attempt: Attempt | None = None
    ending: ResponseEnded | None = None

    @property
    def has_ended(self) -> bool:
        return self.facts is not None and self.facts.dispute.status.is_final


@dataclass
class DisputeUpdate:
    case: DisputeCase
    facts: DisputeFacts
    policy: Policy
    reviewers: Reviewers
    time_zone: str
    now: datetime
    particulars: PersonalData = field(default_factory=PersonalData)
    # False when the provider did not answer, so that `facts` are the last that were known.
    fresh: bool = True
    events: list[Payload] = field(default_factory=list)

    def run(self) -> None:
        case, before, prompt = self.case, self.case.facts, self.case.prompt
        case.facts = self.facts
        self._take_in_ending()
        self._read_back()
        if case.prompt == prompt:
            self._follow_provider(before)
        while case.clicks:
            self._judge(case.clicks.pop(0))
        self._watch_the_clock()

    @property
    def next_alarm(self) -> datetime | None:
        state = self.case.state
        times = [at for at, _ in self._warnings()] if state is State.IN_REVIEW else []
        if state is not State.COMPLETED and self._overdue_at:
            times.append(self._overdue_at)
        return min((at for at in times if at > self.now), default=None)

    @property
    def _overdue_at(self) -> datetime | None:
        attempt = self.case.attempt
        return attempt.at + self.policy.deadlines.command if attempt else None

    @property
    def _is_overdue(self) -> bool:
        return self._overdue_at is not None and self._overdue_at <= self.now

    def _take_in_ending(self) -> None:
        case, ending, attempt = self.case, self.case.ending, self.case.attempt
        case.ending = None
        if not (ending and attempt and ending.transition == attempt.command.transition):
            return
        if ending.result != "not_sent":
            attempt.result, attempt.at = ending.result, self.now
        elif case.state is not State.COMPLETED and self.facts.dispute.status not in _ENDINGS:
            self._open(Trigger.OUTCOME, Reason.RESPONSE_FAILED)

    def _read_back(self) -> None:
        """A response counts once the provider shows it, whatever the executor was told."""
        case, attempt, dispute = self.case, self.case.attempt, self.facts.dispute
        if attempt is None or attempt.result is None or case.state is State.COMPLETED:
            return
        command, waits = attempt.command, dispute.status not in _ENDINGS
        shown = _is_shown(attempt, dispute)
        # A call that was still on its way has had its time to land.
        absent = self._is_overdue and self.fresh and "evidence" not in dispute.unread
        asked_anew = (dispute.inquiry, dispute.due_at) != (command.inquiry, attempt.due_at)
        if waits and asked_anew and (shown or absent):
            self._open(Trigger.PROVIDER, Reason.DISPUTE_OPENED)
        elif shown:
            submitted = command.response == "submit"
            done = Reason.EVIDENCE_SUBMITTED if submitted else Reason.DISPUTE_ACCEPTED
            self._move(Trigger.OUTCOME, State.COMPLETED, done)
        elif waits and absent:
            self._open(Trigger.PROVIDER, Reason.RESPONSE_NOT_RECEIVED)
        elif waits and attempt.result == "unknown" and case.state is State.EXECUTING:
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
            unclear = dispute.status is DisputeStatus.UNKNOWN
            self._open(
                Trigger.PROVIDER, Reason.DISPUTE_UNCLEAR if unclear else Reason.DISPUTE_OPENED
            )
        elif case.state is State.IN_REVIEW and case.attempt is None:
            fuller = case.pack_is_partial and self.fresh and not self.facts.order_unread
            if fuller or _evidence_in(before) != _evidence_in(self.facts):
                self._open(Trigger.PROVIDER, Reason.FACTS_CHANGED)

    def _open(self, trigger: Trigger, reason: Reason) -> None:
        case = self.case
        case.prompt, case.warned_at, case.attempt = case.sequence + 1, None, None
        case.pack_is_partial = self.facts.order_unread or not self.fresh
        self._move(trigger, State.IN_REVIEW, reason)

    def _judge(self, click: Click) -> None:
        case, dispute = self.case, self.facts.dispute
        papers = _papers_taken(click, dispute)
        if refusal := self._refusal(click, papers):
            self._move(Trigger.CLICK, case.state, *case.reasons, click=click, refusal=refusal)
            if refusal is Refusal.PAPERS_UNFIT and not _is_whole(papers):
                self._open(Trigger.CLICK, Reason.PACK_REDACTED)
            return
        self._move(Trigger.CLICK, State.EXECUTING, click=click)
        command = response_to(click, case, dispute)
        case.attempt = Attempt(command=command, due_at=dispute.due_at, at=self.now)
        self.events.append(command)

    def _refusal(self, click: Click, papers: list[DisputeAttachment]) -> Refusal | None:
        case, amount = self.case, self.facts.dispute.amount
        role = role_of(click, self.reviewers)
        ceilings = self.policy.ceilings(amount.currency, day_of(self.now, self.time_zone))
        # Conceding gives the money up, so it needs whoever could refund as much.
        too_much = ceilings is None or amount.major > ceilings.band_2
        checks = {
            Refusal.NOT_AUTHORISED: role is None or not click.by_independent_agent,
            Refusal.WRONG_MACRO: click.action not in (ClickAction.SUBMIT, ClickAction.ACCEPT),
            Refusal.STALE: case.state is not State.IN_REVIEW or click.answers != case.prompt,
            Refusal.PAYOUT_UNRESOLVED: case.attempt is not None,
            Refusal.SHOP_UNAVAILABLE: not self.fresh,
            Refusal.NEEDS_OWNER: click.action is ClickAction.ACCEPT
            and too_much
            and role is not Role.OWNER,
            Refusal.PAPERS_UNFIT: click.action is ClickAction.SUBMIT and not _papers_fit(papers),
        }
        return next((refusal for refusal, stands in checks.items() if stands), None)

    def _watch_the_clock(self) -> None:
        case = self.case
        if case.state is State.EXECUTING and case.attempt and self._is_overdue:
            self._move(Trigger.DEADLINE, State.IN_REVIEW, Reason.RESPONSE_UNKNOWN)
            # Only the executor's answer can free the case, and it obeys a command once.
            if case.attempt.result is None:
                self.events.append(case.attempt.command)
        passed = self.warning_due
        if case.state is State.IN_REVIEW and passed and passed[0] != case.warned_at:
            case.warned_at = passed[0]
            self._move(Trigger.DEADLINE, State.IN_REVIEW, case.reasons[0], passed[1])

    @property
    def warning_due(self) -> tuple[datetime, Reason] | None:
        """Of the warnings that are due, only the most urgent is given."""
        return max(
            (warning for warning in self._warnings() if warning[0] <= self.now), default=None
        )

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
            rules_version=policy.VERSION,
            authority_version=authority.VERSION,
        )
        notice = DisputeNotice(
            **dict(moved),
            prompt=case.prompt,
            owners=self.reviewers.owners,
            particulars=self.particulars,
        )
        self.events += [moved, notice]


def response_to(click: Click, case: DisputeCase, dispute: DisputeRecord) -> ResponseOrdered:
    """`case` has just moved on this click."""
    assert case.ticket_id is not None
    return ResponseOrdered(
        case_id=case.id,
        dispute_id=dispute.id,
        transition=case.sequence,
        response="submit" if click.action is ClickAction.SUBMIT else "accept",
        ticket_id=case.ticket_id,
        papers=tuple(_papers_taken(click, dispute)),
        submissions_seen=dispute.submissions,
        inquiry=dispute.inquiry,
    )


def _papers_taken(click: Click, dispute: DisputeRecord) -> list[DisputeAttachment]:
    return [paper for paper in click.papers if dispute.takes_files or paper.kind != "file"]


def _is_shown(attempt: Attempt, dispute: DisputeRecord) -> bool:
    if attempt.command.response == "submit":
        return dispute.submissions > attempt.command.submissions_seen
    return attempt.result == "done" and (dispute.status.is_final or not dispute.can_concede)


def _evidence_in(facts: DisputeFacts) -> DisputeFacts:
    """Money moving about, or a part not answering, changes nothing that a reviewer has read."""
    dispute = facts.dispute.model_copy(update={"withdrawn": None, "fees": None, "unread": ()})
    return facts.model_copy(update={"dispute": dispute, "order_unread": False})


def _is_whole(papers: list[DisputeAttachment]) -> bool:
    return {"pack", "response"} <= {paper.kind for paper in papers}


def _papers_fit(papers: list[DisputeAttachment]) -> bool:
    labels = [paper.label for paper in papers if paper.kind == "file"]
    return (
        _is_whole(papers)
        and all(labels)
        and len(set(labels)) == len(labels) <= MOST_ADDED_FILES
        and all(paper.sha256 and paper.size and paper.fit for paper in papers)
        and sum(paper.size for paper in papers) <= MOST_EVIDENCE_BYTES
    )
