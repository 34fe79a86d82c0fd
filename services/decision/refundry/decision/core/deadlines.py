"""Nothing waits for ever: not for a customer, a reviewer, the executor or the notifier."""

from refundry.contracts.codes import Reason, State, Trigger
from refundry.contracts.notices import Delivery, DeliveryResult, Note, Placement, Reply
from refundry.decision.core.case import Awaiting, Deadline, Undelivered
from refundry.decision.core.turn import Turn

# How often an overdue command or notice is published again before a person is told.
_MOST_RESENDS = 2


def confirm(turn: Turn, delivery: Delivery) -> None:
    case = turn.case
    if case.undelivered and case.undelivered.notice.sequence <= delivery.sequence:
        case.undelivered = None
    if delivery.result is DeliveryResult.UNDELIVERABLE:
        _lose_ticket(turn, delivery)
    elif case.question and case.question.prompt == delivery.sequence and case.due is None:
        if Reason.AWAITING_RETURN in case.question.about:
            return
        # The customer's time runs from when they were asked, not from when we decided to ask.
        remind_at = delivery.at + turn.policy.deadlines.remind_customer
        case.deadline = Deadline(awaiting=Awaiting.ANSWER, at=remind_at)


def _lose_ticket(turn: Turn, delivery: Delivery) -> None:
    """Once the notifier has given the team another ticket, no reply or click will come on this."""
    case = turn.case
    waits_on_ticket = delivery.ticket_created and case.state in (State.WAITING, State.IN_REVIEW)
    if waits_on_ticket and not (case.needs_deciding or case.payout_in_flight):
        turn.move(Trigger.DELIVERY, State.CLOSED, (Reason.TICKET_UNREACHABLE,))
    else:
        turn.record(Trigger.DELIVERY)


def wake(turn: Turn) -> None:
    case = turn.case
    if case.undelivered and case.undelivered.overdue_at <= turn.now:
        _notice_overdue(turn, case.undelivered)
    if case.deadline and case.deadline.at <= turn.now:
        deadline, case.deadline = case.deadline, None
        _deadline_passed(turn, deadline)


def _deadline_passed(turn: Turn, deadline: Deadline) -> None:
    case, deadlines = turn.case, turn.policy.deadlines
    match deadline.awaiting:
        case Awaiting.ANSWER:
            turn.notify(turn.record(Trigger.DEADLINE), Placement.PENDING, reply=Reply.REMINDER)
            turn.await_(Awaiting.ANSWER_AFTER_REMINDER, deadlines.close - deadlines.remind_customer)
        case Awaiting.ANSWER_AFTER_REMINDER:
            moved = turn.move(Trigger.DEADLINE, State.CLOSED, (Reason.TIMED_OUT,))
            turn.notify(moved, Placement.SOLVED, reply=Reply.TIMED_OUT)
        case Awaiting.GOODS if case.goods_due_at and turn.now < case.goods_due_at:
            case.due = case.due or Trigger.DEADLINE
        case Awaiting.GOODS:
            turn.hand_over(Trigger.DEADLINE, Reason.RETURN_OVERDUE)
        case Awaiting.REVIEWER:
            turn.notify(turn.record(Trigger.DEADLINE), Placement.OPEN, note=Note.RAISED_AGAIN)
            turn.await_(Awaiting.REVIEWER, deadlines.raise_again)
        case Awaiting.OUTCOME if case.payout_in_flight and deadline.missed < _MOST_RESENDS:
            turn.send(case.payout_in_flight.command)
            turn.await_(Awaiting.OUTCOME, deadlines.command, deadline.missed + 1)
        case Awaiting.OUTCOME:
            turn.hand_over(Trigger.DEADLINE, Reason.PAYOUT_UNKNOWN)
        case Awaiting.SETTLEMENT:
            turn.hand_over(Trigger.DEADLINE, Reason.PAYOUT_OVERDUE)


def _notice_overdue(turn: Turn, undelivered: Undelivered) -> None:
    case = turn.case
    case.undelivered = None
    if undelivered.missed < _MOST_RESENDS:
        turn.send(undelivered.notice)
        case.undelivered = Undelivered(
            notice=undelivered.notice,
            overdue_at=turn.now + turn.policy.deadlines.notice,
            missed=undelivered.missed + 1,
        )
    elif case.state in (State.WAITING, State.COMPLETED, State.REJECTED) and case.due is None:
        turn.hand_over(Trigger.DEADLINE, Reason.NOTICE_OVERDUE)
