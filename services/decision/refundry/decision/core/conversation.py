"""What a customer's reply, an agent's act or a click means in each state."""

from collections.abc import Callable

from refundry.contracts.codes import Intent, Mode, Phrase, Reason, State, Trigger
from refundry.contracts.facts import Claim
from refundry.contracts.notices import Placement, Reply
from refundry.contracts.payouts import PayoutStatus
from refundry.contracts.tickets import AgentActed, Click, OtherReplied, Reading, TicketRead
from refundry.decision.core.listening import heed_wishes, listen
from refundry.decision.core.turn import Turn
from refundry.rules.actions.choice import asked_for
from refundry.rules.proposal import MOST_ASKS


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
        elif isinstance(entry, OtherReplied):
            _other_replied(turn)
        elif case.claim is None:
            _consider_opening(turn, entry, news, sender)
        elif entry.automatic:
            _put_back(turn)
        elif case.shadow:
            _reply_in_shadow(turn, entry, sender)
        else:
            _ON_REPLY[case.state](turn, entry, sender)
    if case.due and case.claim and case.claim.order is None and turn.policy.offer_recent_orders:
        turn.note(email=news.email or turn.particulars.email)


def _consider_opening(turn: Turn, reading: Reading, news: TicketRead, sender: str | None) -> None:
    case, policy, intent = turn.case, turn.policy, reading.intent or Intent.OTHER
    if reading.wants_cash and not (reading.chosen_on_form or policy.route(intent)):
        # "Cancel my class and refund me", to a shop that cancels nothing through us.
        intent = Intent.REFUND
    is_ours = reading.chosen_on_form or (policy.route(intent) and not reading.automatic)
    if case.agent_has_it or not is_ours:
        return
    case.claim = Claim(
        intent=intent,
        chosen_on_form=reading.chosen_on_form,
        first_asked_at=reading.at,
        last_asked_at=reading.at,
        audit_id=reading.audit_id,
        asks_status=reading.asks_status,
        passage=reading.passage,
        # A follow-up inherits the old ticket's form, but nobody filled that in again.
        hold=Reason.CUSTOMER_REPLIED if news.origin == "follow_up" else None,
    )
    listen(turn, reading, sender)
    # Fixed for the life of the case: what began in shadow never pays, whatever the mode becomes.
    # While nothing is live, nothing at all is said to a customer.
    action = asked_for(turn.claim)
    piloting = set(policy.actions.values()) - {Mode.OFF} == {Mode.SHADOW}
    case.shadow = piloting or (action is not None and policy.mode(action) is Mode.SHADOW)


def _reply_while_executing(turn: Turn, reading: Reading, sender: str | None) -> None:
    # Too late to stop the payout, but it counts if that is voided, or fails.
    heed_wishes(turn, reading)
    turn.record(Trigger.CUSTOMER)


def _reply_in_review(turn: Turn, reading: Reading, sender: str | None) -> None:
    before = turn.claim
    heed_wishes(turn, reading)
    if turn.claim.wish is Reason.REQUEST_WITHDRAWN and before.wish is not turn.claim.wish:
        turn.hand_over(Trigger.CUSTOMER, before.hold or Reason.REQUEST_WITHDRAWN)
        return
    if before.order is None and reading.order:
        turn.amend(order=reading.order, sender=sender, verified=not reading.flagged)
    turn.record(Trigger.CUSTOMER)


def _reply_when_completed(turn: Turn, reading: Reading, sender: str | None) -> None:
    case, claim, payout = turn.case, turn.claim, turn.case.payout_to_report
    paid = payout is not None and payout.status is PayoutStatus.SUCCEEDED and bool(payout.shares)
    if reading.phrase is Phrase.THANKS:
        _put_back(turn)
    elif reading.asks_status and paid and not (claim.asks_status or reading.phrase or case.due):
        # Answered from the record once. Whoever has to ask again needs a person.
        turn.amend(asks_status=True)
        turn.notify(turn.record(Trigger.CUSTOMER), Placement.SOLVED, reply=Reply.ANSWER)
    else:
        _reopen(turn, reading, Reason.CUSTOMER_REPLIED)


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
        listen(turn, reading, sender)
        turn.move(Trigger.CUSTOMER, State.UNDECIDED)
    else:
        _reopen(turn, reading, Reason.APPEAL)


def _reply_when_closed(turn: Turn, reading: Reading, sender: str | None) -> None:
    if not turn.case.agent_has_it:
        listen(turn, reading, sender)
        _reopen(turn, reading, Reason.CUSTOMER_REPLIED)


def _reopen(turn: Turn, reading: Reading, otherwise: Reason) -> None:
    heed_wishes(turn, reading)
    turn.hand_over(Trigger.CUSTOMER, turn.claim.hold or turn.claim.wish or otherwise)


def _reply_in_shadow(turn: Turn, reading: Reading, sender: str | None) -> None:
    """Only a reply that supplies what was missing is worth another note."""
    case, claim = turn.case, turn.claim
    lacked_order = {Reason.ORDER_MISSING, Reason.ORDER_NOT_FOUND} & set(case.reasons)
    new_order = lacked_order and reading.order not in (None, claim.order)
    new_reason = Reason.REASON_MISSING in case.reasons and reading.reason
    if case.due is Trigger.CUSTOMER or new_order or new_reason:
        listen(turn, reading, sender)


_ON_REPLY: dict[State, Callable[[Turn, Reading, str | None], None]] = {
    State.UNDECIDED: listen,
    State.WAITING: listen,
    State.EXECUTING: _reply_while_executing,
    State.IN_REVIEW: _reply_in_review,
    State.COMPLETED: _reply_when_completed,
    State.REJECTED: _reply_when_rejected,
    State.CLOSED: _reply_when_closed,
}


def _resting_place(turn: Turn) -> Placement | None:
    """Where Refundry left the ticket, if it is still Refundry's."""
    case = turn.case
    if case.claim is None or case.shadow or case.due or case.agent_has_it:
        return None
    if case.state in (State.COMPLETED, State.REJECTED) or Reason.TIMED_OUT in case.reasons:
        return Placement.SOLVED
    return Placement.PENDING if case.state is State.WAITING else None


def _put_back(turn: Turn) -> None:
    """Any comment reopens the ticket. If it changes nothing, the ticket goes back silently."""
    if place := _resting_place(turn):
        turn.notify(turn.record(Trigger.CUSTOMER), place)


def _other_replied(turn: Turn) -> None:
    if _resting_place(turn) is Placement.SOLVED:
        turn.hand_over(Trigger.CUSTOMER, Reason.OTHERS_REPLIED)
    else:
        _put_back(turn)


def _agent_acted(turn: Turn, entry: AgentActed) -> None:
    case = turn.case
    case.agent_solved_it = entry.act == "solved"
    if case.shadow:
        # The order is read once more, so that what the agent did can be set beside our verdict.
        case.due = case.due or (Trigger.AGENT if case.agent_solved_it else None)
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
        # If this payout is voided, the case must not be decided afresh behind the agent's back.
        turn.amend(hold=turn.claim.hold or Reason.REVIEWER_INVOLVED)
        turn.record(Trigger.AGENT, agent_id=entry.agent_id)
    elif case.state is State.IN_REVIEW and entry.act == "solved":
        turn.amend(hold=turn.claim.hold or Reason.REVIEWER_INVOLVED)
