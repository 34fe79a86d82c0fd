"""Works out how an order stood when a ticket was written, and what people then did about it."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime

from refundry.admin.evaluation.cases import KnownOutcome
from refundry.contracts.codes import Action, ClaimReason, Intent
from refundry.contracts.facts import Claim
from refundry.contracts.money import Money
from refundry.contracts.orders import (
    Fulfilment,
    Line,
    LineKind,
    Order,
    OrderChangeMade,
    Refund,
    Return,
    ReturnStatus,
    Shipment,
    with_fulfilment,
)
from refundry.ports.commerce import Dated
from refundry.rules.counts import as_counts

Given = Refund | OrderChangeMade

_ASKS_FOR_A_REMEDY = (Intent.REFUND, Intent.CANCEL_ORDER, Intent.RESHIP)
_ASKS_FOR_AN_EDIT = (Intent.EXCHANGE, Intent.CANCEL_ITEMS, Intent.CANCEL_ORDER)
_REMOVES_UNITS = (Action.EXCHANGE, Action.CANCEL_ITEMS)
_OPENS_A_RETURN = (Action.OPEN_RETURN, Action.EXCHANGE)
# Any refund that comes with one of these is a part of it.
_NAMES_THE_OUTCOME = (*_REMOVES_UNITS, Action.OPEN_RETURN)
_REMEDIES = (Action.REDO, Action.CREDIT, Action.RESHIP, *_NAMES_THE_OUTCOME)
# Only the latest step has a date. Goods that arrived later may have left already, so they count
# as shipped: that is the reading under which the rules grant less.
_STEP_BEFORE = {Fulfilment.DELIVERED: Fulfilment.SHIPPED, Fulfilment.LOST: Fulfilment.SHIPPED}


def before(moment: datetime, items: Iterable[Dated]) -> tuple[Dated, ...]:
    """Returns the items that are dated before this moment."""
    return tuple(item for item in items if item.at < moment)


def order_as_of(order: Order, moment: datetime, claim: Claim) -> Order:
    """Returns the order as it stood when this claim was made.

    Flags, disputes and a payment's status have no date, and stay as they are.
    """
    then = order.replace(
        payments=tuple(payment for payment in order.payments if payment.at <= moment),
        refunds=before(moment, order.refunds),
        deeds=before(moment, order.deeds),
    )
    then = _with_returns_as_of(order, then, moment, claim)
    then = _without_replacements(order, _with_closed_units(order, then, claim))
    return _with_fulfilment_as_of(then, moment)


def remedies(order: Order, start: datetime, end: datetime) -> list[Given]:
    """Returns all that the customer was given between these moments."""
    given: list[Given] = [
        *order.standing_refunds,
        *(change for change in order.deeds if change.action in _REMEDIES),
    ]
    return [remedy for remedy in given if start <= remedy.at <= end]


def cash_in(given: Iterable[Given], currency: str) -> Money:
    return Money.total((one.amount for one in given if isinstance(one, Refund)), currency)


def outcome_from_records(
    intent: Intent, order: Order, then: Order, given: Collection[Given]
) -> KnownOutcome | None:
    """Returns the outcome that people gave a request, or None if the records cannot show it.

    They cannot show the answer to a question.
    """
    changes = [one.action for one in given if isinstance(one, OrderChangeMade)]
    earlier = {one.id for one in then.returns}
    changes += [
        Action.EXCHANGE if one.exchange else Action.OPEN_RETURN
        for one in order.returns
        if one.id not in earlier and not _openings(order, one)
    ]
    if intent is Intent.EXCHANGE and len(then.lines) < len(order.lines):
        changes.append(Action.EXCHANGE)
    for action in _NAMES_THE_OUTCOME:
        if action in changes:
            return KnownOutcome(decision="grant", help="allowed", action=action)
    if cash := cash_in(given, order.currency):
        cancelled = order.fulfilment is Fulfilment.CUSTOMER_CANCELLED
        action = Action.CANCEL_ITEMS if intent is Intent.CANCEL_ITEMS else Action.REFUND
        action = Action.CANCEL_ORDER if cancelled and intent is Intent.CANCEL_ORDER else action
        return KnownOutcome(decision="grant", help="allowed", action=action, amount=cash)
    if changes:
        return KnownOutcome(decision="grant", help="allowed", action=changes[0])
    if intent in _ASKS_FOR_A_REMEDY and not order.return_open:
        return KnownOutcome(decision="decline", help="allowed")
    return None


def _openings(order: Order, one: Return | None = None) -> list[OrderChangeMade]:
    """Returns the dated changes that may have opened a return, or this return."""
    lines = as_counts(one.lines if one else ()).keys()
    return [
        change
        for change in order.deeds
        if change.action in _OPENS_A_RETURN
        and not (lines and change.lines and lines.isdisjoint(as_counts(change.lines)))
    ]


def _with_returns_as_of(order: Order, then: Order, moment: datetime, claim: Claim) -> Order:
    """Takes out the returns that came later, with their goods, and reopens any settled later.

    A return has no date of its own. Unless a change dates it, it came earlier only if the
    customer spoke of one, or if all that was ever paid back had been paid by then.
    """
    paid_later = order.refunded != then.refunded or _credits(order) != _credits(then)
    spoke_of_it = claim.reason is ClaimReason.SENT_BACK or claim.intent is Intent.REFUND_STATUS
    settled_earlier = bool(then.refunded or _credits(then)) and not paid_later

    def came_earlier(one: Return | None) -> bool:
        if openings := _openings(order, one):
            return bool(before(moment, openings))
        return spoke_of_it or (settled_earlier and not (one and one.status != ReturnStatus.CLOSED))

    if not order.returns:
        if came_earlier(None):
            return then
        return then.replace(return_open=False, lines=_at_most(then, "returned", Counter()))
    kept = [one for one in order.returns if came_earlier(one)]
    if paid_later:
        # One that an earlier refund may have settled stays closed.
        reopens = not (then.refunded or _credits(then))
        kept = [
            one.replace(status=ReturnStatus.OPEN, refund_at_most=None)
            if one.status is ReturnStatus.OPEN or (reopens and one.status is ReturnStatus.CLOSED)
            else one
            for one in kept
        ]
    if tuple(kept) == order.returns:
        return then
    return then.replace(
        returns=tuple(kept),
        return_open=any(one.status is ReturnStatus.OPEN for one in kept),
        lines=_at_most(then, "returned", Counter(as_counts(u for r in kept for u in r.lines))),
    )


def _with_closed_units(order: Order, then: Order, claim: Claim) -> Order:
    """Winds back the units that the shop counts as refunded, removed or exchanged.

    A refund names no units. Where some came earlier and some later, the units are all opened
    again, and the account takes the earlier money off their value. An edit may have no date, and
    is then taken as later if the customer asked for one.
    """
    history = (then.standing_refunds, then.deeds, then.returns)
    may_be_edited = claim.intent in _ASKS_FOR_AN_EDIT and not any(history)
    if not may_be_edited and history == (order.standing_refunds, order.deeds, order.returns):
        return then
    removed = (units for one in then.deeds if one.action in _REMOVES_UNITS for units in one.lines)
    exchanged = (units for one in then.returns if one.exchange for units in one.lines)
    most = Counter(as_counts(removed)) | Counter(as_counts(exchanged))
    return then.replace(lines=_at_most(then, "refunded", most))


def _without_replacements(order: Order, then: Order) -> Order:
    """Takes out the lines that later exchanges added: the last ones, which nobody paid for."""
    units = sum(line.refunded for line in order.lines) - sum(line.refunded for line in then.lines)
    for line in reversed(then.lines_of(LineKind.GOODS)[1:]):
        unpaid = then.total.less(order.paid)
        if not unpaid or line.price > unpaid or line.quantity > units:
            break
        units -= line.quantity
        lines = tuple(other for other in then.lines if other is not line)
        then = then.replace(lines=lines, total=then.total.less(line.price))
    return then


def _with_fulfilment_as_of(order: Order, moment: datetime) -> Order:
    if order.fulfilment is Fulfilment.MIXED:
        lines, status, at = with_fulfilment(
            [line.replace(shipments=tuple(_shipments_by(line, moment))) for line in order.lines]
        )
        return order.replace(lines=lines, fulfilment=status, fulfilled_at=at)
    if order.fulfilled_at and order.fulfilled_at > moment:
        earlier = _STEP_BEFORE.get(order.fulfilment, Fulfilment.PENDING)
        return order.replace(fulfilment=earlier, fulfilled_at=None)
    return order


def _shipments_by(line: Line, moment: datetime) -> Iterator[Shipment]:
    for shipment in line.shipments:
        if shipment.at is None or shipment.at <= moment:
            yield shipment
        elif earlier := _STEP_BEFORE.get(shipment.status):
            yield shipment.replace(status=earlier, at=None)


def _credits(order: Order) -> list[OrderChangeMade]:
    return [change for change in order.deeds if change.action is Action.CREDIT]


def _at_most(order: Order, count: str, most: Counter[str]) -> tuple[Line, ...]:
    """Returns the lines with one of their counts of units lowered."""
    return tuple(
        line.model_copy(update={count: min(getattr(line, count), most[line.id])})
        for line in order.lines
    )
