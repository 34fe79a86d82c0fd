"""Opens a return at the shop. The refund follows when the shop has the goods, under `returned`."""

from refundry.contracts.codes import Action, ClaimReason, Reason, Rule, State
from refundry.contracts.facts import Facts
from refundry.contracts.orders import Order
from refundry.contracts.payouts import OrderChange, PayoutStatus
from refundry.rules.goods import Goods
from refundry.rules.plans import (
    ActionType,
    Effect,
    Plan,
    Stop,
    not_eligible,
    nothing,
)
from refundry.rules.policy import delivered_within, owed
from refundry.rules.terms import Policy


def is_wanted(facts: Facts, order: Order, policy: Policy) -> bool:
    """Says whether a request for money back comes to a return."""
    claim = facts.claim
    no_fault = claim.wants_return and claim.reason in (None, ClaimReason.OTHER)
    on_its_way_back = claim.reason is ClaimReason.SENT_BACK and order.return_open
    return (
        (claim.reason is ClaimReason.CHANGED_MIND or no_fault or on_its_way_back)
        and Rule.RETURNED in policy.rules
        and bool(order.left)
        and delivered_within(facts, order, policy.windows.return_days)
        and owed(facts, order, policy) is None
    )


def check(facts: Facts, order: Order, policy: Policy) -> Plan | Stop:
    """Plans a return of the units that may be returned."""
    goods = Goods(facts, order, policy)
    lines = goods.returnable(goods.singled_out or goods.unrefunded)
    if not lines:
        return not_eligible(policy, Reason.FINAL_SALE)
    # The shop may be slow to show a return that we have only just opened.
    opened = facts.payout and facts.payout.action is Action.OPEN_RETURN
    if order.return_open or (
        opened and facts.payout and facts.payout.status is PayoutStatus.SUCCEEDED
    ):
        return State.WAITING, (Reason.AWAITING_RETURN,)
    # The form has a field for items, so leaving it empty means all. Prose has to say so.
    claim = facts.claim
    known = goods.named or (claim.chosen_on_form and (claim.lines or not claim.some_items))
    return Plan(
        Action.OPEN_RETURN,
        nothing(order),
        lines=lines,
        change=OrderChange(action=Action.OPEN_RETURN),
        stop=None if known else (State.WAITING, (Reason.ITEMS_MISSING,)),
    )


ACTION = ActionType(Effect.CHANGE, check, concludes=False, at_listed_prices=True)
