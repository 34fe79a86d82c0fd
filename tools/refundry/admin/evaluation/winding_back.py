"""An order as it stood when a ticket was written, and what people then did about it."""

from collections.abc import Collection, Iterable
from datetime import datetime

from refundry.admin.evaluation.cases import Known
from refundry.connectors.backend import Dated
from refundry.contracts.codes import Action, Intent
from refundry.contracts.money import Money
from refundry.contracts.orders import Fulfilment, Order, OrderChangeMade, Refund

_ASKS_FOR_A_REMEDY = (Intent.REFUND, Intent.CANCEL_ORDER, Intent.RESHIP)
_IN_KIND = (Action.REDO, Action.CREDIT, Action.RESHIP)
# Only the latest step has a date. Goods that arrived later may have left already, so they count
# as shipped: that is the reading under which the rules grant less.
_STEP_BEFORE = {Fulfilment.DELIVERED: Fulfilment.SHIPPED, Fulfilment.LOST: Fulfilment.SHIPPED}


def before(moment: datetime, items: Iterable[Dated]) -> tuple[Dated, ...]:
    return tuple(item for item in items if item.at < moment)


def wound_back(order: Order, moment: datetime) -> Order:
    """Flags, disputes, returned goods and a payment's status have no date, and stay as they are."""
    refunds, deeds = before(moment, order.refunds), before(moment, order.deeds)
    changes: dict[str, object] = {
        "payments": tuple(payment for payment in order.payments if payment.at <= moment),
        "refunds": refunds,
        "deeds": deeds,
    }
    if order.fulfilled_at and order.fulfilled_at > moment:
        earlier = _STEP_BEFORE.get(order.fulfilment, Fulfilment.PENDING)
        changes |= {"fulfilment": earlier, "fulfilled_at": None}
    if not refunds:
        changes["lines"] = tuple(line.model_copy(update={"refunded": 0}) for line in order.lines)
    if any(deed.action is Action.OPEN_RETURN and deed not in deeds for deed in order.deeds):
        changes["return_open"] = False
    return order.model_copy(update=changes)


def remedies(order: Order, start: datetime, end: datetime) -> list[Refund | OrderChangeMade]:
    """All that the customer was given between these moments."""
    given: list[Refund | OrderChangeMade] = [
        *order.standing_refunds,
        *(deed for deed in order.deeds if deed.action in _IN_KIND),
    ]
    return [remedy for remedy in given if start <= remedy.at <= end]


def what_people_did(
    intent: Intent, order: Order, given: Collection[Refund | OrderChangeMade]
) -> Known | None:
    """None if the records cannot show it, as they cannot the answer to a question."""
    if cash := Money.total((r.amount for r in given if isinstance(r, Refund)), order.currency):
        cancelled = order.fulfilment is Fulfilment.CUSTOMER_CANCELLED
        action = (
            Action.CANCEL_ORDER if cancelled and intent is Intent.CANCEL_ORDER else Action.REFUND
        )
        return Known(decision="grant", help="allowed", action=action, amount=cash)
    if deed := next((remedy for remedy in given if isinstance(remedy, OrderChangeMade)), None):
        return Known(decision="grant", help="allowed", action=deed.action)
    if intent in _ASKS_FOR_A_REMEDY and not order.return_open:
        return Known(decision="decline", help="allowed")
    return None
