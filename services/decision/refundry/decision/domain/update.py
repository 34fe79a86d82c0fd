"""Holds one step in a case's life: the case as it becomes, and the events that follow from it."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Self

from refundry.contracts.base import fingerprint
from refundry.contracts.codes import Reason, State, Trigger
from refundry.contracts.decisions import CaseMoved
from refundry.contracts.envelope import Payload
from refundry.contracts.facts import Claim, Facts, Verdict
from refundry.contracts.notices import Notice
from refundry.contracts.payouts import ActionOrdered
from refundry.contracts.personal_data import PersonalData
from refundry.decision.domain.case import Awaiting, Case, Deadline
from refundry.rules import authority, policy
from refundry.rules.terms import Policy
from refundry.rules.transitions import is_allowed


class IllegalTransition(Exception):
    pass


@dataclass(frozen=True)
class CaseUpdate:
    """A case, and the events of this step so far. Every method returns a new value."""

    case: Case
    policy: Policy
    time_zone: str
    now: datetime
    particulars: PersonalData = field(default_factory=PersonalData)
    events: tuple[Payload, ...] = ()

    @property
    def claim(self) -> Claim:
        assert self.case.claim is not None
        return self.case.claim

    @property
    def last_move(self) -> CaseMoved:
        return next(event for event in reversed(self.events) if isinstance(event, CaseMoved))

    def with_case(self, **changes: object) -> Self:
        return replace(self, case=self.case.replace(**changes))

    def with_claim(self, **changes: object) -> Self:
        return self.with_case(claim=self.claim.replace(**changes))

    def with_particulars(self, **changes: object) -> Self:
        return replace(self, particulars=self.particulars.replace(**changes))

    def with_hold(self, hold: Reason) -> Self:
        """Keeps the case from going on by itself. An earlier reason for that stands."""
        return self.with_claim(hold=self.claim.hold or hold)

    def with_deadline(self, awaiting: Awaiting, within: timedelta, missed: int = 0) -> Self:
        deadline = Deadline(awaiting=awaiting, at=self.now + within, missed=missed)
        return self.with_case(deadline=deadline)

    def send(self, event: Notice | ActionOrdered) -> Self:
        """Publishes an event with the personal data that the case's own lasting copy lacks."""
        if isinstance(event, Notice):
            event = event.replace(particulars=self.particulars.replace(email=None, mentions=()))
        else:
            event = event.replace(address=self.particulars.address)
        return replace(self, events=(*self.events, event))

    def own_facts(self) -> Facts:
        """Returns what the case itself knows, without asking the shop."""
        return Facts(
            case_id=self.case.id,
            now=self.now,
            time_zone=self.time_zone,
            shadow=self.case.shadow,
            claim=self.claim,
            payout=self.case.payout_to_report,
        )

    def hand_over(self, trigger: Trigger, hold: Reason) -> Self:
        """Sends the case to a person. It is decided once more first, to prepare it for them."""
        due = trigger if trigger is Trigger.OUTCOME else self.case.due or trigger
        return self.with_claim(hold=hold).with_case(screen=None, deadline=None, due=due)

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
    ) -> Self:
        """Records a transition. This is the only place where a case's state changes."""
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
            case = case.replace(question=None, screen=None, deadline=None)
            if case.state is State.IN_REVIEW:
                seen = self.claim.replace(hold=None, wish=None, concerns=())
                case = case.replace(claim=seen, had_concerns=case.is_never_solved)
        case = case.replace(state=state, reasons=reasons, sequence=moved.sequence)
        return replace(self, case=case, events=(*self.events, moved))

    def record(self, trigger: Trigger, *, agent_id: int | None = None) -> Self:
        """Records something that leaves the case where it is."""
        return self.move(trigger, self.case.state, self.case.reasons, agent_id=agent_id)
