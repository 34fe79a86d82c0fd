"""Orders a return's label, takes in what becomes of it, and voids one that will not be used."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec

from refundry.contracts.codes import Action, Reason, State, Trigger
from refundry.contracts.labels import (
    CaseLabel,
    LabelChanged,
    LabelIssued,
    LabelOrdered,
    LabelProblem,
    LabelStatus,
)
from refundry.contracts.notices import Note, Placement
from refundry.contracts.payouts import PayoutStatus
from refundry.contracts.snapshots import Takeover
from refundry.decision.domain.case import Case, CasePayout
from refundry.decision.domain.notices import notify
from refundry.decision.domain.update import CaseUpdate

P = ParamSpec("P")
Step = Callable[Concatenate[CaseUpdate, P], CaseUpdate]

# With these, the customer was never to have a label, and sends the goods as in a shop without any.
_AS_WITHOUT_LABELS = (None, LabelProblem.NO_ADDRESS, LabelProblem.OTHER_COUNTRY)
_NOT_COMING_BACK = {Reason.REQUEST_WITHDRAWN, Reason.RETURN_OVERDUE}


class UnknownLabel(Exception):
    """The case never ordered the label that is reported on."""


def follows_labels(step: Step[P]) -> Step[P]:
    """Makes a step end by doing whatever the case, as it has become, needs for its labels."""

    @wraps(step)
    def followed(update: CaseUpdate, /, *args: P.args, **kwargs: P.kwargs) -> CaseUpdate:
        update = step(update, *args, **kwargs)
        for place in range(len(update.case.labels)):
            for act in (_stop_waiting, _void_if_unwanted, _tell_a_person):
                update = act(update, update.case.labels[place])
        return _order_if_due(update) if update.buys_labels else update

    return followed


@follows_labels
def on_label_issued(update: CaseUpdate, issued: LabelIssued) -> CaseUpdate:
    """Keeps a label's link, and lets the reply that waits for it go."""
    label = _label_named(update.case, issued.payout_id)
    if label != update.case.own_label or not (label.may_be_used and issued.label.url):
        return update
    update = update.with_personal_data(label=issued.label)
    if label.awaited_until is None:
        return update
    # The executor's report travels on another topic, and may come later.
    return _resume(update, label.replace(status=LabelStatus.NOT_SCANNED))


@follows_labels
def on_label_changed(update: CaseUpdate, outcome: LabelChanged) -> CaseUpdate:
    """Takes in the executor's report on a label or its parcel."""
    old = _label_named(update.case, outcome.payout_id)
    if outcome.sequence <= old.outcomes_seen:
        return update
    label = old.replace(outcomes_seen=outcome.sequence, status=outcome.status)
    if outcome.status is LabelStatus.NOT_BOUGHT and not old.void_ordered:
        label = label.replace(problem=outcome.problem)
    if label.awaited_until and not label.status.is_unused:
        return _resume(update, label)
    update = _record(update, label)
    on_its_way = label.status in (LabelStatus.IN_TRANSIT, LabelStatus.DELIVERED)
    return _on_scan(update) if on_its_way and label == update.case.own_label else update


def _on_scan(update: CaseUpdate) -> CaseUpdate:
    """Gives a parcel that was posted time to arrive, and has a waiting case decided again."""
    case = update.case
    if case.goods_due_at:
        in_time_until = update.now + update.policy.deadlines.return_transit
        update = update.with_case(goods_due_at=max(case.goods_due_at, in_time_until))
    return update.decide_again(case.due or Trigger.DEADLINE) if _awaits_goods(case) else update


def _order_if_due(update: CaseUpdate) -> CaseUpdate:
    """Orders the label of a return that has just been opened. The customer's reply waits for it."""
    case = update.case
    if case.state is not State.UNDECIDED or case.due is not Trigger.OUTCOME or case.own_label:
        return update
    payout = case.own_payouts[-1] if case.own_payouts else None
    if not (payout and _opened_a_return(payout)) or update.claim.wish or _is_over(update):
        return update
    label = CaseLabel(
        payout_id=payout.command.payout_id,
        transition=case.sequence + 1,
        awaited_until=update.now + update.policy.deadlines.command,
    )
    ordered = update.with_case(labels=(*case.labels, label), due=None).record(Trigger.LABEL)
    return ordered.send(_command(update, label))


def _opened_a_return(payout: CasePayout) -> bool:
    change = payout.command.deed
    if change is None or payout.result.status is not PayoutStatus.SUCCEEDED:
        return False
    return change.action is Action.OPEN_RETURN or (
        change.action is Action.EXCHANGE and change.with_return
    )


def _stop_waiting(update: CaseUpdate, label: CaseLabel) -> CaseUpdate:
    if label.awaited_until is None or update.now < label.awaited_until:
        return update
    return _resume(update, label.replace(problem=LabelProblem.UNAVAILABLE))


def _resume(update: CaseUpdate, label: CaseLabel) -> CaseUpdate:
    """Ends the wait for a label. If the customer wrote meanwhile, they are answered once more."""
    update = _record(update, label.replace(awaited_until=None))
    case = update.case
    has_label = label.may_be_used and label.problem is None
    goes_on = case.state is State.UNDECIDED or (_awaits_goods(case) and has_label)
    return update.decide_again(case.due or Trigger.OUTCOME) if goes_on else update


def _void_if_unwanted(update: CaseUpdate, label: CaseLabel) -> CaseUpdate:
    if not (label.may_be_used and (label.problem or _is_over(update))):
        return update
    label = label.replace(void_ordered=True)
    noted = _resume(update, label) if label.awaited_until else _record(update, label)
    return noted.send(_command(update, label))


def _is_over(update: CaseUpdate) -> bool:
    """Whether no parcel is expected any more."""
    case = update.case
    if case.goods_due_at and case.goods_due_at <= update.now:
        return True
    if case.state is State.CLOSED:
        # An agent who has only replied may be helping the customer to use the label.
        return case.takeover is not Takeover.OPEN
    ended = case.state in (State.COMPLETED, State.REJECTED)
    return ended or bool(_NOT_COMING_BACK.intersection(case.reasons))


def _tell_a_person(update: CaseUpdate, label: CaseLabel) -> CaseUpdate:
    """Hands over a parcel that failed, and notes a label that the customer has gone without."""
    case, told = update.case, label.replace(person_told=True)
    # The result of a payout in flight would take the case out of review again.
    if label.person_told or case.payout_in_flight:
        return update
    if label.status is LabelStatus.UNDELIVERABLE:
        return _record(update, told).hand_over(Trigger.OUTCOME, Reason.RETURN_UNDELIVERABLE)
    has_instructions = _awaits_goods(case) and not (case.due or case.undelivered)
    if has_instructions and label == case.own_label and label.problem not in _AS_WITHOUT_LABELS:
        return notify(_record(update, told), Placement.REVIEW, note=Note.NO_LABEL)
    return update


def _awaits_goods(case: Case) -> bool:
    return case.state is State.WAITING and Reason.AWAITING_RETURN in case.reasons


def _label_named(case: Case, payout_id: str) -> CaseLabel:
    for label in case.labels:
        if label.payout_id == payout_id:
            return label
    raise UnknownLabel(payout_id)


def _record(update: CaseUpdate, label: CaseLabel) -> CaseUpdate:
    """Keeps a label as it now stands, with a transition that is evidence of the change."""
    labels = (label if one.payout_id == label.payout_id else one for one in update.case.labels)
    return update.with_case(labels=tuple(labels)).record(Trigger.LABEL)


def _command(update: CaseUpdate, label: CaseLabel) -> LabelOrdered:
    return LabelOrdered(
        case_id=update.case.id,
        payout_id=label.payout_id,
        order=update.case.command_of(label).order,
        transition=label.transition,
        step="void" if label.void_ordered else "buy",
        issued_at=update.now,
    )
