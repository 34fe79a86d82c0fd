"""Adds what a customer has written to their claim."""

from typing import TypeVar

from refundry.contracts.codes import Intent, Phrase, Reason, Remedy, Trigger
from refundry.contracts.facts import Claim
from refundry.contracts.tickets import Reading
from refundry.decision.core.case import Question
from refundry.decision.core.turn import Turn

T = TypeVar("T")

_WISHES = {Phrase.PERSON: Reason.ASKED_FOR_PERSON, Phrase.NEVER_MIND: Reason.REQUEST_WITHDRAWN}
_TO_CONFIRM = {Reason.CONFIRM_IDENTITY, Reason.CONFIRM_ACTION}


def listen(turn: Turn, reading: Reading, sender: str | None) -> None:
    """The claim is then decided again."""
    case, before = turn.case, turn.claim
    asked = case.question
    # Like a click, an answer counts only for our latest question before it.
    answered = asked if asked and reading.answers == asked.prompt and not reading.flagged else None
    order = _order_meant(turn, reading, answered)
    if order != before.order and before.order:
        case.question = answered = None
        turn.amend(lines=(), confirmed=None, offers_declined=0)
    heed_wishes(turn, reading)
    if asked and _takes_it_back(asked, reading):
        turn.amend(wish=Reason.REQUEST_WITHDRAWN)
    turn.amend(
        sender=sender,
        verified=not reading.flagged,
        last_asked_at=reading.at,
        order=order,
        reason=before.reason or reading.reason,
        amount=reading.amount or before.amount,
        model_supplied=before.model_supplied or reading.model_supplied,
        photo=before.photo or reading.photos > 0,
    )
    _take_details(turn, reading)
    if answered:
        _take_answer(turn, reading, answered)
    case.deadline = None
    if case.due in (None, Trigger.DEADLINE, Trigger.AGENT):
        case.due = Trigger.CUSTOMER


def heed_wishes(turn: Turn, reading: Reading) -> None:
    """Taking the request back outweighs asking for a person."""
    wish = _WISHES.get(reading.phrase) if reading.phrase else None
    if wish and turn.claim.wish is not Reason.REQUEST_WITHDRAWN:
        turn.amend(wish=wish)
    if reading.unreadable:
        turn.amend(hold=turn.claim.hold or Reason.MESSAGE_UNREADABLE)


def _order_meant(turn: Turn, reading: Reading, answered: Question | None) -> str | None:
    claim = turn.claim
    if reading.several_orders:
        return None
    if answered and answered.orders and not reading.order:
        only_one = len(answered.orders) == 1 and reading.phrase is Phrase.YES
        picked = _picked(answered.orders, (1,) if only_one else reading.picks)
        return picked[0] if len(picked) == 1 else None
    if claim.order is None or reading.order in (None, claim.order):
        return reading.order or claim.order
    # A second number corrects the first only where one was asked for, or is all that is said.
    asked_for_it = Reason.ORDER_NOT_FOUND in turn.case.reasons
    corrects = turn.case.due is None and (asked_for_it or reading.read_by == "bare_reply")
    return reading.order if corrects else None


def _takes_it_back(asked: Question, reading: Reading) -> bool:
    if Reason.CONFIRM_IDENTITY in asked.about and reading.objects:
        return True
    return reading.phrase is Phrase.NO and asked.about[0] in _TO_CONFIRM


def _take_details(turn: Turn, reading: Reading) -> None:
    claim = turn.claim
    if reading.remedy and (reading.remedy_on_form or not claim.remedy_on_form):
        turn.amend(remedy=reading.remedy, remedy_on_form=reading.remedy_on_form)
    is_new = reading.address not in (None, turn.particulars.address)
    if is_new and claim.intent is Intent.CHANGE_ADDRESS:
        turn.amend(address_from=reading.audit_id)
        turn.note(address=reading.address)
    if reading.mentions and not claim.lines:
        turn.note(mentions=reading.mentions)


def _take_answer(turn: Turn, reading: Reading, question: Question) -> None:
    claim, offered = turn.claim, question.offered
    if question.lines:
        if lines := _picked(question.lines, reading.picks):
            # The list gave each line's price, and said that picking agrees to its refund.
            agreed = offered and offered.model_copy(update={"amount": None, "lines": lines})
            turn.amend(
                lines=lines, confirmed=agreed if Reason.CONFIRM_ACTION in question.about else None
            )
    elif reading.phrase is Phrase.YES and offered:
        turn.amend(confirmed=offered)
    elif Reason.OFFER_MADE in question.about and reading.phrase is Phrase.NO:
        _decline_offer(turn, claim)
    elif Reason.OFFER_MADE in question.about and reading.wants_cash:
        turn.amend(remedy=Remedy.REFUND)


def _decline_offer(turn: Turn, claim: Claim) -> None:
    """A second no that is heard with the first declines nothing more."""
    turn.case.question = None
    others = tuple(about for about in claim.asked_for if about is not Reason.OFFER_MADE)
    turn.amend(offers_declined=claim.offers_declined + 1, asked_for=others, confirmed=None)


def _picked(choices: tuple[T, ...], picks: tuple[int, ...]) -> tuple[T, ...]:
    """A number that is not on the list spoils the whole answer."""
    if any(pick > len(choices) for pick in picks):
        return ()
    return tuple(c for place, c in enumerate(choices, start=1) if place in picks or 0 in picks)
