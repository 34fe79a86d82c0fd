"""Works out how an order stood when a ticket was written, and what people then did about it."""

from collections.abc import Collection, Iterable
from datetime import datetime

from refundry.admin.evaluation.cases import KnownOutcome
from refundry.contracts.codes import Action, Intent
from refundry.contracts.money import Money
from refundry.contracts.orders import Fulfilment, Order, OrderChangeMade, Refund
from refundry.ports.commerce import Dated

_ASKS_FOR_A_REMEDY = (Intent.REFUND, Intent.CANCEL_ORDER, Intent.RESHIP)
_IN_KIND = (Action.REDO, Action.CREDIT, Action.RESHIP)
# Only the latest step has a date. Goods that arrived later may have left already, so they count
# as shipped: that is the reading under which the rules grant less.
_STEP_BEFORE = {Fulfilment.DELIVERED: Fulfilment.SHIPPED, Fulfilment.LOST: Fulfilment.SHIPPED}


def before(moment: datetime, items: Iterable[Dated]) -> tuple[Dated, ...]:
    """Returns the items that are dated before this moment."""
    return tuple(item for item in items if item.at < moment)


def order_as_of(order: Order, moment: datetime) -> Order:
    """Returns the order as it stood at an earlier moment.

    Flags, disputes, returned goods and a payment's status have no date, and stay as they are.
    """
    refunds, order_changes = before(moment, order.refunds), before(moment, order.deeds)
    changes: dict[str, object] = {
        "payments": tuple(payment for payment in order.payments if payment.at <= moment),
        "refunds": refunds,
        "deeds": order_changes,
    }
    if order.fulfilled_at and order.fulfilled_at > moment:
        earlier = _STEP_BEFORE.get(order.fulfilment, Fulfilment.PENDING)
        changes |= {"fulfilment": earlier, "fulfilled_at": None}
    if not refunds:
        changes["lines"] = tuple(line.model_copy(update={"refunded": 0}) for line in order.lines)
    if any(
        change.action is Action.OPEN_RETURN and change not in order_changes
        for change in order.deeds
    ):
        changes["return_open"] = False
    return order.model_copy(update=changes)


def remedies(order: Order, start: datetime, end: datetime) -> list[Refund | OrderChangeMade]:
    """Returns all that the customer was given between these moments."""
    given: list[Refund | OrderChangeMade] = [
        *order.standing_refunds,
        *(change for change in order.deeds if change.action in _IN_KIND),
    ]
    return [remedy for remedy in given if start <= remedy.at <= end]


def outcome_from_records(
    intent: Intent, order: Order, given: Collection[Refund | OrderChangeMade]
) -> KnownOutcome | None:
    """Returns the outcome that people gave a request, or None if the records cannot show it.

    They cannot show the answer to a question.
    """
    if cash := Money.total((r.amount for r in given if isinstance(r, Refund)), order.currency):
        cancelled = order.fulfilment is Fulfilment.CUSTOMER_CANCELLED
        action = (
            Action.CANCEL_ORDER if cancelled and intent is Intent.CANCEL_ORDER else Action.REFUND
        )
        return KnownOutcome(decision="grant", help="allowed", action=action, amount=cash)
    if change := next((remedy for remedy in given if isinstance(remedy, OrderChangeMade)), None):
        return KnownOutcome(decision="grant", help="allowed", action=change.action)
    if intent in _ASKS_FOR_A_REMEDY and not order.return_open:
        return KnownOutcome(decision="decline", help="allowed")
    return None
