"""One step in a case's life: the case as it changes, and the events that follow from it."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from refundry.contracts.base import fingerprint
from refundry.contracts.codes import Reason, State, Trigger
from refundry.contracts.decisions import CaseMoved
from refundry.contracts.envelope import Payload
from refundry.contracts.facts import Claim, Facts, Verdict
from refundry.contracts.notices import Note, Notice, Placement, Reply
from refundry.contracts.particulars import Particulars
from refundry.contracts.payouts import ActionOrdered
from refundry.decision.core.case import Awaiting, Case, Deadline, Undelivered
from refundry.rules import authority, policy
from refundry.rules.terms import Policy
from refundry.rules.transitions import is_allowed


class IllegalTransition(Exception):
    pass


@dataclass
class Turn:
    case: Case
    policy: Policy
    time_zone: str
    now: datetime
    particulars: Particulars = field(default_factory=Particulars)
    events: list[Payload] = field(default_factory=list)

    @property
    def claim(self) -> Claim:
        assert self.case.claim is not None
        return self.case.claim

    def amend(self, **changes: object) -> None:
        self.case.claim = self.claim.model_copy(update=changes)

    def note(self, **changes: object) -> None:
        self.particulars = self.particulars.model_copy(update=changes)

    def send(self, event: Notice | ActionOrdered) -> None:
        """Only the copy that is published carries particulars. The case's own is kept for good."""
        if isinstance(event, Notice):
            shown = self.particulars.model_copy(update={"email": None, "mentions": ()})
            self.events.append(event.model_copy(update={"particulars": shown}))
        else:
            self.events.append(event.model_copy(update={"address": self.particulars.address}))

    def own_facts(self) -> Facts:
        """What the case itself knows, without asking the shop."""
        return Facts(
            case_id=self.case.id,
            now=self.now,
            time_zone=self.time_zone,
            shadow=self.case.shadow,
            claim=self.claim,
            payout=self.case.payout_to_report,
        )

    def hand_over(self, trigger: Trigger, hold: Reason) -> None:
        """Sends the case to a person. It is decided once more first, to prepare it for them."""
        self.amend(hold=hold)
        self.case.screen = self.case.deadline = None
        self.case.due = trigger if trigger is Trigger.OUTCOME else self.case.due or trigger

    def await_(self, awaiting: Awaiting, within: timedelta, missed: int = 0) -> None:
        self.case.deadline = Deadline(awaiting=awaiting, at=self.now + within, missed=missed)

    def move(
        self,
        trigger: Trigger,
        state: State,
        reasons: tuple[Reason, ...] = (),
        *,
        facts: Facts | None = None,
        verdict: Verdict | None = None,
        payout_id: str | None = None,
        agent_id: int | None = None,
    ) -> CaseMoved:
        """The only place where a case's state changes."""
        case = self.case
        if not is_allowed(case.state, trigger, state):
            raise IllegalTransition(f"{case.state} cannot become {state} on {trigger}")
        facts = facts or self.own_facts()
        clicker = facts.review.click.user_id if facts.review else 0
        moved = CaseMoved(
            case_id=case.id,
            ticket_id=case.ticket_id,
            sequence=case.sequence + 1,
            trigger=trigger,
            previous=case.state,
            state=state,
            reasons=reasons,
            rule=case.rule,
            verdict=verdict,
            payout_id=payout_id,
            agent_id=clicker if clicker > 0 else agent_id,
            policy_version=self.policy.version,
            policy_hash=self.policy.hash,
            rules_version=policy.VERSION,
            authority_version=authority.VERSION,
            facts=facts,
            facts_fingerprint=fingerprint(facts),
        )
        if state is not case.state:
            case.question = case.screen = case.deadline = None
            if case.state is State.IN_REVIEW:
                self.amend(hold=None, wish=None)
        case.state, case.reasons, case.sequence = state, reasons, moved.sequence
        self.events.append(moved)
        return moved

    def record(self, trigger: Trigger, *, agent_id: int | None = None) -> CaseMoved:
        """Something happened that leaves the case where it is."""
        return self.move(trigger, self.case.state, self.case.reasons, agent_id=agent_id)

    def notify(
        self,
        moved: CaseMoved,
        placement: Placement,
        *,
        reply: Reply | None = None,
        note: Note | None = None,
        prompt: int | None = None,
    ) -> None:
        case = self.case
        notice = Notice(
            case_id=case.id,
            ticket_id=case.ticket_id,
            sequence=moved.sequence,
            read_through=case.read_through,
            state=moved.state,
            reasons=moved.reasons,
            rule=moved.rule,
            placement=placement,
            reply=reply,
            note=note,
            prompt=prompt,
            amount_required=bool(case.screen and case.screen.amount_required),
            verdict=moved.verdict,
            facts=moved.facts,
            policy_version=moved.policy_version,
            return_fee=self.policy.return_fee(moved.facts.order.currency)
            if moved.facts.order
            else None,
            windows=self.policy.windows_in_force,
        )
        overdue_at = self.now + self.policy.deadlines.notice
        case.undelivered = Undelivered(notice=notice, overdue_at=overdue_at)
        self.send(notice)
