"""Says where an order's refunds are, from the provider's record. It starts no new one."""

from refundry.contracts.codes import Action, Reason, State
from refundry.contracts.orders import RefundStatus
from refundry.rules.goods import Goods
from refundry.rules.plans import (
    ActionType,
    Effect,
    Plan,
    Stop,
    nothing,
)


def check(goods: Goods) -> Plan | Stop:
    """Plans the answer, unless it would mislead."""
    facts, order = goods.facts, goods.order
    if order.refunds and order.refunds[-1].status is RefundStatus.FAILED:
        return State.IN_REVIEW, (Reason.PAYOUT_FAILED,)
    if not order.refunds and facts.usage:
        # "We have no refund on record" would be true, and would mislead.
        if any(not p.resolved for p in facts.usage.payouts if p.order.upper() == order.id.upper()):
            return State.IN_REVIEW, (Reason.PAYOUT_IN_PROGRESS,)
        if goods.account.credit and not goods.account.left:
            return State.REJECTED, (Reason.ALREADY_CREDITED,)
        if goods.has_unrefunded_removal:
            return State.IN_REVIEW, (Reason.REMOVED_NOT_REFUNDED,)
        if facts.usage.open_complaint:
            return State.IN_REVIEW, (Reason.OPEN_COMPLAINT,)
        if not facts.claim.chosen_on_form:
            # They expect money that the records do not show, and their words may say why.
            return State.IN_REVIEW, (Reason.QUESTION_ASKED,)
    return Plan(Action.REFUND_STATUS, nothing(order))


ACTION = ActionType(Effect.ANSWER, check)
