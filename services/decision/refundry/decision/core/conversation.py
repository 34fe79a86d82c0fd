"""What a customer's reply, an agent's act or a click means in each state."""

from collections.abc import Callable

from refundry.contracts.codes import Intent, Mode, Phrase, Reason, State, Trigger
from refundry.contracts.facts import Claim
from refundry.contracts.notices import Placement
from refundry.contracts.tickets import AgentActed, Click, Reading, TicketRead
from refundry.decision.core.turn import Turn
from refundry.rules.questions import MOST_ASKS

_HOLDS = {Phrase.PERSON: Reason.ASKED_FOR_PERSON, Phrase.NEVER_MIND: Reason.REQUEST_WITHDRAWN}
_RESTING_PLACES = {
    State.WAITING: Placement.PENDING,
    State.COMPLETED: Placement.SOLVED,
    State.REJECTED: Placement.SOLVED,
}


def hear(turn: Turn, news: TicketRead, sender: str | None) -> None:
    """Takes in every entry. Nothing is decided until all of them have been heard."""
    case = turn.case
    entries = [entry for entry in news.entries if entry.position > case.read_through]
    case.read_through = max(case.read_through, news.read_through)
    for entry in entries:
        if isinstance(entry, AgentActed):
            _agent_acted(turn, entry)
        elif isinstance(entry, Click):
            case.clicks += [entry] if case.claim else []
        elif case.claim is None:
            _consider_opening(turn, entry, news, sender)
        elif entry.automatic:
            _ignore_auto_reply(turn)
        elif case.shadow:
            _reply_in_shadow(turn, entry, sender)
        else:
            _ON_REPLY[case.state](turn, entry, sender)


def _consider_opening(turn: Turn, reading: Reading, news: TicketRead, sender: str | None) -> None:
    case = turn.case
    inferred = reading.intent is Intent.REFUND and not reading.automatic
    if case.agent_has_it or not (reading.chosen_on_form or inferred):
        return
    case.claim = Claim(
        intent=reading.intent or Intent.OTHER,
        chosen_on_form=reading.chosen_on_form,
        first_asked_at=reading.at,
        last_asked_at=reading.at,
        audit_id=reading.audit_id,
        # A follow-up inherits the old ticket's form, but nobody filled that in again.
        hold=Reason.CUSTOMER_REPLIED if news.origin == "follow_up" else None,
    )
    # Fixed for the life of the case: what began in shadow never pays, whatever the mode becomes.
    case.shadow = turn.policy.actions.refund is Mode.SHADOW
    _listen(turn, reading, sender)


def _listen(turn: Turn, reading: Reading, sender: str | None) -> None:
    """Adds the message to the claim, which is then decided again."""
    case, claim, question = turn.case, turn.claim, turn.case.question
    order = reading.order or claim.order
    # Two numbers, in one message or in two that are heard together, are none.
    if reading.several_orders or (case.due and claim.order and order != claim.order):
        order = None
    confirmed = claim.confirmed if order == claim.order else None
    hold = _hold_after(claim, reading)
    if question and question.about in (Reason.CONFIRM_IDENTITY, Reason.CONFIRM_ACTION):
        answers_it = reading.answers == question.prompt and order == claim.order
        if reading.phrase is Phrase.NO:
            hold = Reason.REQUEST_WITHDRAWN
        elif reading.phrase is Phrase.YES and answers_it and not reading.flagged:
            confirmed = question.offered or confirmed
    turn.amend(
        sender=sender,
        verified=not reading.flagged,
        last_asked_at=reading.at,
        order=order,
        reason=claim.reason or reading.reason,
        amount=reading.amount or claim.amount,
        remedy=reading.remedy or claim.remedy,
        confirmed=confirmed,
        hold=hold,
    )
    case.deadline = None
    case.due = case.due or Trigger.CUSTOMER


def _hold_after(claim: Claim, reading: Reading) -> Reason | None:
    if reading.phrase is Phrase.NEVER_MIND:
        return Reason.REQUEST_WITHDRAWN
    unreadable = Reason.MESSAGE_UNREADABLE if reading.unreadable else None
    return claim.hold or (_HOLDS.get(reading.phrase) if reading.phrase else unreadable)


def _reply_while_executing(turn: Turn, reading: Reading, sender: str | None) -> None:
    # Too late to stop the payout, but it counts if that is voided and decided afresh.
    turn.amend(hold=_hold_after(turn.claim, reading))
    turn.record(Trigger.CUSTOMER)


def _reply_in_review(turn: Turn, reading: Reading, sender: str | None) -> None:
    claim = turn.claim
    hold = _hold_after(claim, reading)
    if hold is Reason.REQUEST_WITHDRAWN and claim.hold is not hold:
        turn.hand_over(Trigger.CUSTOMER, hold)
        return
    turn.amend(hold=hold)
    if claim.order is None and reading.order:
        turn.amend(order=reading.order, sender=sender, verified=not reading.flagged)
    turn.record(Trigger.CUSTOMER)


def _reply_when_completed(turn: Turn, reading: Reading, sender: str | None) -> None:
    if reading.phrase is Phrase.THANKS:
        _put_back(turn)
    else:
        turn.hand_over(
            Trigger.CUSTOMER, _hold_after(turn.claim, reading) or Reason.CUSTOMER_REPLIED
        )


def _reply_when_rejected(turn: Turn, reading: Reading, sender: str | None) -> None:
    case, claim = turn.case, turn.claim
    may_try_again = (
        Reason.ORDER_NOT_FOUND in case.reasons
        and case.due is None
        # Without a bound, one ticket could be used to find out which order numbers exist.
        and claim.asked_for.count(Reason.ORDER_NOT_FOUND) < MOST_ASKS
    )
    if may_try_again and reading.order not in (None, claim.order):
        turn.amend(asked_for=(*claim.asked_for, Reason.ORDER_NOT_FOUND))
        _listen(turn, reading, sender)
        turn.move(Trigger.CUSTOMER, State.UNDECIDED)
    else:
        turn.hand_over(Trigger.CUSTOMER, _hold_after(claim, reading) or Reason.APPEAL)


def _reply_when_closed(turn: Turn, reading: Reading, sender: str | None) -> None:
    if not turn.case.agent_has_it:
        hold = _hold_after(turn.claim, reading) or Reason.CUSTOMER_REPLIED
        _listen(turn, reading, sender)
        turn.hand_over(Trigger.CUSTOMER, hold)


def _reply_in_shadow(turn: Turn, reading: Reading, sender: str | None) -> None:
    """Only a reply that supplies what was missing is worth another note."""
    case, claim = turn.case, turn.claim
    lacked_order = {Reason.ORDER_MISSING, Reason.ORDER_NOT_FOUND} & set(case.reasons)
    new_order = lacked_order and reading.order not in (None, claim.order)
    new_reason = Reason.REASON_MISSING in case.reasons and reading.reason
    if case.due or new_order or new_reason:
        _listen(turn, reading, sender)


_ON_REPLY: dict[State, Callable[[Turn, Reading, str | None], None]] = {
    State.UNDECIDED: _listen,
    State.WAITING: _listen,
    State.EXECUTING: _reply_while_executing,
    State.IN_REVIEW: _reply_in_review,
    State.COMPLETED: _reply_when_completed,
    State.REJECTED: _reply_when_rejected,
    State.CLOSED: _reply_when_closed,
}


def _ignore_auto_reply(turn: Turn) -> None:
    if turn.case.state in _RESTING_PLACES:
        _put_back(turn)


def _put_back(turn: Turn) -> None:
    """Any comment reopens the ticket. If it changes nothing, the ticket goes back silently."""
    if turn.case.due is None:
        turn.notify(turn.record(Trigger.CUSTOMER), _RESTING_PLACES[turn.case.state])


def _agent_acted(turn: Turn, entry: AgentActed) -> None:
    case = turn.case
    case.agent_solved_it = entry.act == "solved"
    if case.shadow:
        return
    if case.claim is None or case.state is State.CLOSED:
        case.agent_has_it = True
        return
    # An agent who solves a case in review has dealt with it by hand, unless money is still moving.
    settled_by_hand = (
        case.state is State.IN_REVIEW
        and entry.act == "solved"
        and not (case.needs_deciding or case.payout_in_flight)
    )
    if case.state in (State.UNDECIDED, State.WAITING) or settled_by_hand:
        case.agent_has_it, case.due = True, None
        reasons = (Reason.AGENT_TOOK_OVER,)
        moved = turn.move(Trigger.AGENT, State.CLOSED, reasons, agent_id=entry.agent_id)
        turn.notify(moved, Placement.KEEP)
    elif case.state is State.EXECUTING:
        turn.record(Trigger.AGENT, agent_id=entry.agent_id)
