"""Acts when a customer, a reviewer, the executor or the notifier has taken too long."""

from refundry.contracts.codes import Reason, State, Trigger
from refundry.contracts.notices import Delivery, DeliveryResult, Note, Placement, Reply
from refundry.decision.domain.case import Awaiting, Deadline, Undelivered
from refundry.decision.domain.notices import notify
from refundry.decision.domain.update import CaseUpdate

# How often an overdue command or notice is published again before a person is told.
_MOST_RESENDS = 2


def on_delivery(update: CaseUpdate, delivery: Delivery) -> CaseUpdate:
    """Takes in what became of a notice."""
    case = update.case
    if case.undelivered and case.undelivered.notice.sequence <= delivery.sequence:
        update = update.with_case(undelivered=None)
    if delivery.result is DeliveryResult.UNDELIVERABLE:
        return _lose_ticket(update, delivery)
    asked = case.question if case.question and case.question.prompt == delivery.sequence else None
    if asked is None or case.due or Reason.AWAITING_RETURN in asked.about:
        return update
    # The customer's time runs from when they were asked, not from when we decided to ask.
    remind_at = delivery.at + update.policy.deadlines.remind_customer
    return update.with_case(deadline=Deadline(awaiting=Awaiting.ANSWER, at=remind_at))


def _lose_ticket(update: CaseUpdate, delivery: Delivery) -> CaseUpdate:
    """Once the notifier has given the team another ticket, no reply or click will come on this."""
    case = update.case
    waits_on_ticket = delivery.ticket_created and case.state in (State.WAITING, State.IN_REVIEW)
    if waits_on_ticket and not (case.needs_deciding or case.payout_in_flight):
        return update.move(Trigger.DELIVERY, State.CLOSED, (Reason.TICKET_UNREACHABLE,))
    return update.record(Trigger.DELIVERY)


def on_timer(update: CaseUpdate) -> CaseUpdate:
    """Acts on whichever of the case's deadlines have passed."""
    if (undelivered := update.case.undelivered) and undelivered.overdue_at <= update.now:
        update = _notice_overdue(update.with_case(undelivered=None), undelivered)
    if (deadline := update.case.deadline) and deadline.at <= update.now:
        update = _deadline_passed(update.with_case(deadline=None), deadline)
    return update


def _deadline_passed(update: CaseUpdate, deadline: Deadline) -> CaseUpdate:
    case, deadlines = update.case, update.policy.deadlines
    match deadline.awaiting:
        case Awaiting.ANSWER:
            told = notify(update.record(Trigger.DEADLINE), Placement.PENDING, reply=Reply.REMINDER)
            left = deadlines.close - deadlines.remind_customer
            return told.with_deadline(Awaiting.ANSWER_AFTER_REMINDER, left)
        case Awaiting.ANSWER_AFTER_REMINDER:
            closed = update.move(Trigger.DEADLINE, State.CLOSED, (Reason.TIMED_OUT,))
            return notify(closed, Placement.SOLVED, reply=Reply.TIMED_OUT)
        case Awaiting.GOODS if case.goods_due_at and update.now < case.goods_due_at:
            return update.with_case(due=case.due or Trigger.DEADLINE)
        case Awaiting.GOODS:
            return update.hand_over(Trigger.DEADLINE, Reason.RETURN_OVERDUE)
        case Awaiting.REVIEWER:
            told = notify(update.record(Trigger.DEADLINE), Placement.OPEN, note=Note.RAISED_AGAIN)
            return told.with_deadline(Awaiting.REVIEWER, deadlines.raise_again)
        case Awaiting.OUTCOME if case.payout_in_flight and deadline.missed < _MOST_RESENDS:
            sent = update.send(case.payout_in_flight.command)
            return sent.with_deadline(Awaiting.OUTCOME, deadlines.command, deadline.missed + 1)
        case Awaiting.OUTCOME:
            return update.hand_over(Trigger.DEADLINE, Reason.PAYOUT_UNKNOWN)
        case Awaiting.SETTLEMENT:
            return update.hand_over(Trigger.DEADLINE, Reason.PAYOUT_OVERDUE)


def _notice_overdue(update: CaseUpdate, undelivered: Undelivered) -> CaseUpdate:
    case = update.case
    if undelivered.missed < _MOST_RESENDS:
        overdue_at = update.now + update.policy.deadlines.notice
        again = undelivered.replace(overdue_at=overdue_at, missed=undelivered.missed + 1)
        return update.send(undelivered.notice).with_case(undelivered=again)
    if case.state in (State.WAITING, State.COMPLETED, State.REJECTED) and case.due is None:
        return update.hand_over(Trigger.DEADLINE, Reason.NOTICE_OVERDUE)
    return update
