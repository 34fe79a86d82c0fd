"""Gathers the facts for the rules, and acts on their verdict."""

from dataclasses import dataclass

from refundry.contracts import ids
from refundry.contracts.codes import ClickAction, Reason, Role, State, Trigger
from refundry.contracts.decisions import CaseMoved, Reviewers
from refundry.contracts.facts import Facts, LookupResult, Review, Screen, Usage, Verdict
from refundry.contracts.notices import Note, Placement, Reply
from refundry.contracts.orders import Order, Refund
from refundry.contracts.payouts import PayoutResult, PayoutStatus, RefundOrdered
from refundry.contracts.tickets import Click
from refundry.decision.core.case import Awaiting, Case, Payout, Question
from refundry.decision.core.turn import Turn


@dataclass(frozen=True)
class Lookup:
    """What the shop said about the claim's order, and how the limits stand for it."""

    result: LookupResult
    order: Order | None = None
    payer: str | None = None
    other_refunds: tuple[Refund, ...] = ()
    usage: Usage | None = None


def must_wait_for_shop(case: Case) -> bool:
    """A case on its way to a person, or a reviewer's no, is not kept waiting for the shop."""
    if case.due:
        return case.claim is not None and case.claim.hold is None
    return not case.clicks or case.clicks[0].action is not ClickAction.REJECT


def next_trigger(case: Case) -> Trigger:
    """The customer is heard before any click, so a request taken back cannot be approved."""
    return case.due or (Trigger.CLICK if case.clicks else Trigger.RELEASE)


def gather(turn: Turn, lookup: Lookup, reviewers: Reviewers) -> Facts:
    case, review = turn.case, None
    if next_trigger(case) is Trigger.CLICK:
        click = case.clicks[0]
        review = Review(click=click, role=_role_of(click, reviewers), screen=case.screen)
    return turn.own_facts().model_copy(
        update={
            "lookup": lookup.result,
            "order": lookup.order,
            "payer": lookup.payer,
            "other_refunds": lookup.other_refunds,
            "usage": lookup.usage,
            "review": review,
        }
    )


def _role_of(click: Click, reviewers: Reviewers) -> Role | None:
    for role, people in ((Role.OWNER, reviewers.owners), (Role.APPROVER, reviewers.approvers)):
        if click.user_id in people.users or set(click.group_ids) & set(people.groups):
            return role
    return None


def pays(facts: Facts, verdict: Verdict) -> bool:
    return verdict.state is State.EXECUTING and not facts.shadow


def act(turn: Turn, facts: Facts, verdict: Verdict) -> None:
    case = turn.case
    trigger = next_trigger(case)
    if trigger is Trigger.CLICK:
        case.clicks.pop(0)
    case.due = None
    if trigger is Trigger.RELEASE and verdict.reasons == case.reasons:
        return
    if verdict.refusal:
        moved = turn.move(trigger, case.state, case.reasons, facts=facts, verdict=verdict)
        placement = Placement.OPEN if case.state is State.IN_REVIEW else Placement.KEEP
        turn.notify(moved, placement, note=Note.CLICK_REFUSED)
        return

    if Reason.REVIEWER_REJECTED not in verdict.reasons:
        case.rule = verdict.proposal.rule if verdict.proposal else None
    if case.shadow:
        reasons = (Reason.SHADOW, *verdict.reasons)
        moved = turn.move(trigger, State.CLOSED, reasons, facts=facts, verdict=verdict)
        turn.notify(moved, Placement.KEEP, note=Note.SHADOW)
    elif verdict.state is State.EXECUTING:
        _order_refund(turn, trigger, facts, verdict)
    else:
        moved = turn.move(trigger, verdict.state, verdict.reasons, facts=facts, verdict=verdict)
        {State.WAITING: _ask, State.REJECTED: _decline, State.IN_REVIEW: _refer}[moved.state](
            turn, moved, verdict
        )


def _ask(turn: Turn, moved: CaseMoved, verdict: Verdict) -> None:
    about, offered = verdict.reasons[0], verdict.proposal.amount if verdict.proposal else None
    turn.case.question = Question(prompt=moved.sequence, about=about, offered=offered)
    turn.amend(asked_for=(*turn.claim.asked_for, about))
    turn.notify(moved, Placement.PENDING, reply=Reply.QUESTION, prompt=moved.sequence)


def _decline(turn: Turn, moved: CaseMoved, verdict: Verdict) -> None:
    turn.notify(moved, Placement.SOLVED, reply=Reply.DECLINED)


def _refer(turn: Turn, moved: CaseMoved, verdict: Verdict) -> None:
    case = turn.case
    if moved.trigger is Trigger.CLICK:
        # A person has begun on this case, so it no longer pays by itself when a gate lifts.
        turn.amend(hold=turn.claim.hold or Reason.FACTS_CHANGED)
    case.screen = Screen(
        prompt=moved.sequence,
        order=moved.facts.order,
        proposal=verdict.proposal,
        amount_required=Reason.FACTS_CHANGED in verdict.reasons,
    )
    reply = None if moved.previous is State.IN_REVIEW else Reply.HANDED_OVER
    if case.untold_failure and case.untold_failure == moved.facts.payout:
        reply, case.untold_failure = Reply.PAYOUT_FAILED, None
    turn.await_(Awaiting.REVIEWER, turn.policy.deadlines.raise_again)
    turn.notify(moved, Placement.REVIEW, reply=reply, note=Note.REVIEW, prompt=moved.sequence)


def _order_refund(turn: Turn, trigger: Trigger, facts: Facts, verdict: Verdict) -> None:
    case, order, usage, proposal = turn.case, facts.order, facts.usage, verdict.proposal
    assert order is not None
    assert usage is not None
    assert proposal is not None
    assert case.payout_in_flight is None, "a case has at most one unresolved payout"
    payout_id = ids.payout_id(case.id, turn.claim.audit_id, order.id, len(case.payouts) + 1)
    moved = turn.move(trigger, State.EXECUTING, facts=facts, verdict=verdict, payout_id=payout_id)
    command = RefundOrdered(
        case_id=case.id,
        payout_id=payout_id,
        order=order.id,
        transition=moved.sequence,
        shares=proposal.proof.paid,
        refunded_seen=order.refunded,
        refunds_seen=tuple(refund.id for refund in order.standing_refunds),
        payments=tuple(payment.id for payment in order.settled),
        pause_seen=usage.pause_sequence,
        issued_at=turn.now,
    )
    case.payouts.append(
        Payout(
            command=command,
            customer=facts.payer,
            asked_at=turn.claim.last_asked_at,
            approved_by=moved.agent_id,
            result=PayoutResult(payout_id=payout_id, status=PayoutStatus.RESERVED, shares=()),
        )
    )
    turn.events.append(command)
    turn.await_(Awaiting.OUTCOME, turn.policy.deadlines.command)
    if trigger is Trigger.CLICK:
        # Only to clear the click's fields. Otherwise the ticket is left until there is a result.
        turn.notify(moved, Placement.KEEP)
