"""What the executor's reports mean for a case. The customer is told only what they say."""

from refundry.contracts.codes import Reason, State, Trigger
from refundry.contracts.notices import Note, Placement, Reply
from refundry.contracts.payouts import PayoutChanged, PayoutResult, PayoutStatus, VoidCause
from refundry.decision.core.case import Awaiting, Payout
from refundry.decision.core.turn import Turn
from refundry.rules.actions.choice import KINDS

# A payout that keeps expiring unsent points to a fault that deciding again will not mend.
_MOST_FRESH_STARTS = 2


class UnknownPayout(Exception):
    pass


def learn(turn: Turn, outcome: PayoutChanged) -> None:
    case = turn.case
    payout = next((p for p in case.payouts if p.command.payout_id == outcome.payout_id), None)
    if payout is None:
        raise UnknownPayout(outcome.payout_id)
    if outcome.sequence <= payout.outcomes_seen:
        return
    before, standing = payout.result.status, payout.standing
    payout.outcomes_seen = outcome.sequence
    payout.result = PayoutResult.model_validate(outcome.model_dump())
    if outcome.status is before and payout.standing == standing:
        return
    match outcome.status:
        case _ if before.resolved and payout.standing >= standing:
            _corrected(turn)
        case PayoutStatus.SUCCEEDED if before.resolved:
            _corrected(turn)
        case PayoutStatus.SUCCEEDED:
            _succeeded(turn, payout)
        case PayoutStatus.FAILED:
            case.untold_failure = payout.result
            _report_failure(turn)
        case PayoutStatus.VOIDED:
            _voided(turn, payout)
        case PayoutStatus.PENDING if before is not PayoutStatus.PENDING:
            _pending(turn)
        case PayoutStatus.UNKNOWN if before is not PayoutStatus.UNKNOWN:
            turn.hand_over(Trigger.OUTCOME, Reason.PAYOUT_UNKNOWN)


def _succeeded(turn: Turn, payout: Payout) -> None:
    case, wish = turn.case, turn.claim.wish
    case.due = None
    turn.amend(hold=None)
    if not KINDS[payout.command.action].concludes:
        turn.move(Trigger.OUTCOME, State.UNDECIDED)
        turn.amend(wish=wish)
        case.due = Trigger.OUTCOME
        return
    turn.amend(wish=None)
    facts = turn.own_facts().model_copy(update={"payout": payout.result})
    moved = turn.move(Trigger.OUTCOME, State.COMPLETED, facts=facts)
    if wish is Reason.ASKED_FOR_PERSON and moved.previous is State.EXECUTING:
        turn.notify(moved, Placement.REVIEW, reply=Reply.DONE, note=Note.PERSON_WANTED)
    else:
        turn.notify(moved, Placement.SOLVED, reply=Reply.DONE)
    _report_failure(turn)


def _corrected(turn: Turn) -> None:
    """What the customer was told has turned out wrong, and a person must put that right."""
    if turn.case.payout_in_flight is None:
        turn.case.untold_failure = None
        turn.hand_over(Trigger.OUTCOME, Reason.PAYOUT_CORRECTED)


def _report_failure(turn: Turn) -> None:
    """An old payout can fail while a newer is in flight. It is reported when that has ended."""
    if turn.case.untold_failure and not turn.case.payout_in_flight:
        turn.hand_over(Trigger.OUTCOME, Reason.PAYOUT_FAILED)


def _pending(turn: Turn) -> None:
    turn.case.due = None
    moved = turn.move(Trigger.OUTCOME, State.EXECUTING)
    turn.await_(Awaiting.SETTLEMENT, turn.policy.deadlines.pending_payout)
    turn.notify(moved, Placement.KEEP, reply=Reply.ON_ITS_WAY)


def _voided(turn: Turn, payout: Payout) -> None:
    case, wish = turn.case, turn.claim.wish
    voided = sum(p.result.status is PayoutStatus.VOIDED for p in case.payouts)
    # An approval is for one payout. Deciding afresh could pay another amount in that person's name.
    afresh = payout.approved_by is None and case.state is State.EXECUTING and not turn.claim.hold
    if case.untold_failure:
        _report_failure(turn)
    elif wish:
        turn.hand_over(Trigger.OUTCOME, wish)
    elif payout.result.void_cause is VoidCause.FACTS_CHANGED:
        turn.hand_over(Trigger.OUTCOME, Reason.FACTS_CHANGED)
    elif payout.result.void_cause is VoidCause.LIVE_NOT_ALLOWED:
        turn.hand_over(Trigger.OUTCOME, Reason.LIVE_NOT_ALLOWED)
    elif afresh and voided <= _MOST_FRESH_STARTS:
        turn.move(Trigger.OUTCOME, State.UNDECIDED, (Reason.PAYOUT_NOT_SENT,))
        case.due = Trigger.OUTCOME
    else:
        turn.hand_over(Trigger.OUTCOME, Reason.PAYOUT_NOT_SENT)
