"""Gathers the facts for the rules, and acts on their verdict."""

from dataclasses import dataclass, field

from refundry.contracts import ids
from refundry.contracts.codes import ClickAction, Intent, Reason, State, Trigger
from refundry.contracts.decisions import CaseMoved, Reviewers
from refundry.contracts.facts import Facts, LookupResult, Review, Screen, Usage, Verdict
from refundry.contracts.notices import Note, Placement, Reply
from refundry.contracts.orders import Order, RecentOrder, Refund
from refundry.contracts.particulars import Parcel
from refundry.contracts.payouts import ActionOrdered, PayoutResult, PayoutStatus
from refundry.decision.core.case import Awaiting, Case, Payout, Question
from refundry.decision.core.items import lines_named
from refundry.decision.core.turn import Turn
from refundry.rules.approval import role_of
from refundry.rules.proposal import terms_of


@dataclass(frozen=True)
class Lookup:
    """What the shop said about the claim's order, and how the limits stand for it."""

    result: LookupResult
    order: Order | None = None
    payer: str | None = None
    other_refunds: tuple[Refund, ...] = ()
    usage: Usage | None = None
    line_names: dict[str, str] = field(default_factory=dict)
    parcels: tuple[Parcel, ...] = ()
    recent_orders: tuple[RecentOrder, ...] = ()


def must_wait_for_shop(case: Case) -> bool:
    """A case on its way to a person, or a reviewer's no, is not kept waiting for the shop."""
    if case.due:
        return case.claim is not None and not (case.claim.hold or case.claim.wish)
    return not case.clicks or case.clicks[0].action is not ClickAction.REJECT


def next_trigger(case: Case) -> Trigger:
    """The customer is heard before any click, so a request taken back cannot be approved."""
    return case.due or (Trigger.CLICK if case.clicks else Trigger.RELEASE)


def gather(turn: Turn, lookup: Lookup, reviewers: Reviewers) -> Facts:
    case, review = turn.case, None
    _take_in_particulars(turn, lookup)
    if next_trigger(case) is Trigger.CLICK:
        click = case.clicks[0]
        review = Review(click=click, role=role_of(click, reviewers), screen=case.screen)
    return turn.own_facts().model_copy(
        update={
            "lookup": lookup.result,
            "order": lookup.order,
            "payer": lookup.payer,
            "other_refunds": lookup.other_refunds,
            "recent_orders": lookup.recent_orders,
            "usage": lookup.usage,
            "review": review,
        }
    )


def _take_in_particulars(turn: Turn, lookup: Lookup) -> None:
    if turn.particulars.address is None:
        # It was never given, or it has expired and must be given again.
        turn.amend(address_from=None)
    if lookup.order is None:
        return
    mentions = turn.particulars.mentions
    turn.amend(lines=turn.claim.lines or lines_named(mentions, lookup.order, lookup.line_names))
    parcels = lookup.parcels if turn.claim.intent is Intent.TRACK_ORDER else ()
    turn.note(email=None, mentions=(), line_names=lookup.line_names, parcels=parcels)


def pays(facts: Facts, verdict: Verdict) -> bool:
    return verdict.state is State.EXECUTING and not facts.shadow


def act(turn: Turn, facts: Facts, verdict: Verdict) -> None:
    case = turn.case
    trigger = next_trigger(case)
    if trigger is Trigger.CLICK:
        case.clicks.pop(0)
    case.due = None
    if verdict.refusal:
        _refuse_click(turn, facts, verdict)
        return
    if trigger is Trigger.AGENT:
        turn.move(trigger, case.state, case.reasons, facts=facts)
        return
    by_the_clock = trigger is Trigger.RELEASE or (trigger, verdict.state) == (
        Trigger.DEADLINE,
        State.WAITING,
    )
    if by_the_clock and (verdict.state, verdict.reasons) == (case.state, case.reasons):
        _await_goods(turn)
        return
    if Reason.REVIEWER_REJECTED not in verdict.reasons:
        case.rule = verdict.proposal.rule if verdict.proposal else None
    if case.shadow:
        reasons = (Reason.SHADOW, *verdict.reasons)
        moved = turn.move(trigger, State.CLOSED, reasons, facts=facts, verdict=verdict)
        turn.notify(moved, Placement.KEEP, note=Note.SHADOW)
    elif verdict.state is State.EXECUTING:
        _order(turn, trigger, facts, verdict)
    else:
        moved = turn.move(trigger, verdict.state, verdict.reasons, facts=facts, verdict=verdict)
        _TELL[moved.state](turn, moved, verdict)


def _refuse_click(turn: Turn, facts: Facts, verdict: Verdict) -> None:
    case, review = turn.case, facts.review
    assert review is not None
    objected = review.click.action is not ClickAction.APPROVE or review.click.amount
    if objected and review.role and case.state is State.IN_REVIEW:
        # A reviewer who said no, or named another amount, is not overruled when a gate lifts.
        turn.amend(hold=turn.claim.hold or Reason.REVIEWER_INVOLVED)
    moved = turn.move(Trigger.CLICK, case.state, case.reasons, facts=facts, verdict=verdict)
    placement = Placement.OPEN if case.state is State.IN_REVIEW else Placement.KEEP
    turn.notify(moved, placement, note=Note.CLICK_REFUSED)


def _ask(turn: Turn, moved: CaseMoved, verdict: Verdict) -> None:
    proposal, deadlines = verdict.proposal, turn.policy.deadlines
    turn.case.question = Question(
        prompt=moved.sequence,
        about=verdict.reasons,
        offered=terms_of(turn.claim, proposal) if proposal else None,
        lines=verdict.choices,
        orders=tuple(order.id for order in moved.facts.recent_orders),
    )
    turn.amend(asked_for=(*turn.claim.asked_for, verdict.reasons[0]))
    # The question's delivery sets the real deadline. This is for one that is never delivered.
    turn.await_(Awaiting.ANSWER, deadlines.notice * 4 + deadlines.remind_customer)
    _await_goods(turn)
    turn.notify(moved, Placement.PENDING, reply=Reply.QUESTION, prompt=moved.sequence)


def _await_goods(turn: Turn) -> None:
    case, deadlines = turn.case, turn.policy.deadlines
    if case.state is State.WAITING and Reason.AWAITING_RETURN in case.reasons:
        case.goods_due_at = case.goods_due_at or turn.now + deadlines.receive_return
        turn.await_(Awaiting.GOODS, min(deadlines.check_return, case.goods_due_at - turn.now))


def _answer(turn: Turn, moved: CaseMoved, verdict: Verdict) -> None:
    turn.notify(moved, Placement.SOLVED, reply=Reply.ANSWER)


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
        amount_required=Reason.FACTS_CHANGED in verdict.reasons
        and bool(verdict.proposal and verdict.proposal.amount),
    )
    reply = None if moved.previous is State.IN_REVIEW else Reply.HANDED_OVER
    if case.untold_failure and case.untold_failure == moved.facts.payout:
        reply, case.untold_failure = Reply.PAYOUT_FAILED, None
    turn.await_(Awaiting.REVIEWER, turn.policy.deadlines.raise_again)
    turn.notify(moved, Placement.REVIEW, reply=reply, note=Note.REVIEW, prompt=moved.sequence)


_TELL = {
    State.WAITING: _ask,
    State.COMPLETED: _answer,
    State.REJECTED: _decline,
    State.IN_REVIEW: _refer,
}


def _order(turn: Turn, trigger: Trigger, facts: Facts, verdict: Verdict) -> None:
    case, order = turn.case, facts.order
    assert order is not None
    assert case.payout_in_flight is None, "a case has at most one unresolved payout"
    payout_id = ids.payout_id(case.id, turn.claim.audit_id, order.id, len(case.payouts) + 1)
    moved = turn.move(trigger, State.EXECUTING, facts=facts, verdict=verdict, payout_id=payout_id)
    case.payouts.append(payout_for(moved, verdict))
    turn.send(case.payouts[-1].command)
    turn.await_(Awaiting.OUTCOME, turn.policy.deadlines.command)
    if trigger is Trigger.CLICK:
        # Only to clear the click's fields. Otherwise the ticket is left until there is a result.
        turn.notify(moved, Placement.KEEP)


def payout_for(moved: CaseMoved, verdict: Verdict) -> Payout:
    """All of a payout follows from the transition that ordered it."""
    facts, payout_id, proposal = moved.facts, moved.payout_id, verdict.proposal
    order, usage = facts.order, facts.usage
    assert payout_id is not None
    assert order is not None
    assert usage is not None
    assert proposal is not None
    command = ActionOrdered(
        case_id=moved.case_id,
        payout_id=payout_id,
        order=order.id,
        transition=moved.sequence,
        action=proposal.action,
        amount=proposal.amount,
        deed=proposal.deed,
        shares=proposal.proof.paid,
        lines=proposal.lines,
        fulfilment_seen=order.fulfilment,
        deeds_seen=tuple(deed.id for deed in order.deeds),
        refunded_seen=order.refunded,
        refunds_seen=tuple(refund.id for refund in order.standing_refunds),
        payments=tuple(payment.id for payment in order.settled),
        pause_seen=usage.pause_sequence,
        issued_at=facts.now,
    )
    return Payout(
        command=command,
        customer=facts.payer,
        asked_at=facts.claim.last_asked_at,
        approved_by=moved.agent_id,
        result=PayoutResult(
            payout_id=payout_id, action=proposal.action, status=PayoutStatus.RESERVED, shares=()
        ),
    )
