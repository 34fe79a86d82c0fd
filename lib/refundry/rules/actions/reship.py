"""Sends units again, free and to the same address, that were lost, damaged, wrong or missing."""

from refundry.contracts.codes import Action, Reason, Rule, State
from refundry.contracts.money import Money
from refundry.contracts.orders import Fulfilment
from refundry.contracts.payouts import Breakdown, OrderChange
from refundry.rules.account import Valuation
from refundry.rules.actions import refund
from refundry.rules.counts import Counts, as_counts, as_units, within, without
from refundry.rules.goods import Goods
from refundry.rules.plans import (
    ActionType,
    Effect,
    Plan,
    Stop,
    made_good,
    not_eligible,
    nothing,
    nothing_left,
)
from refundry.rules.policy import (
    GOODS_RULES,
)


def check(goods: Goods) -> Plan | Stop:
    """Plans a replacement. It counts against the account and the limits at its value."""
    order, claim = goods.order, goods.claim
    if stop := nothing_left(order):
        return stop
    # Goods are replaced whole, whatever amount was mentioned.
    whole = Goods(
        goods.facts.replace(claim=claim.replace(amount=None, share=None)), order, goods.policy
    )
    in_cash = refund.check(whole)
    assert isinstance(in_cash, Plan)
    if in_cash.rule is Rule.DUPLICATE_CHARGE and in_cash.more_follows:
        return in_cash
    if in_cash.rule in (Rule.LOST, *GOODS_RULES.values()):
        return _plan(goods, as_counts(in_cash.lines), in_cash.rule, in_cash.stop)
    about_goods = claim.reason in GOODS_RULES
    if (lost := within(goods.lost, goods.meant)) and not about_goods:
        # A policy may replace lost parcels without refunding them.
        return _plan(goods, lost, None, None)
    if not goods.meant or not goods.account.left:
        everything = goods.account.bought
        again = within(as_counts(claim.lines), everything) or everything
        return _plan(goods, again, None, made_good(goods))
    if order.fulfilment is Fulfilment.UNKNOWN and not about_goods:
        return _plan(goods, goods.meant, None, None)
    # The form asked for a reason already.
    asks = not claim.chosen_on_form
    stop = refund.without_a_rule(goods) if asks else not_eligible(goods.policy)
    if stop[0] is State.REJECTED and (in_cash.rule or goods.is_in_doubt):
        # Money is owed, or may be, though a replacement is not.
        stop = State.IN_REVIEW, stop[1]
    return _plan(goods, goods.meant, None, stop)


def _plan(goods: Goods, lines: Counts, rule: Rule | None, stop: Stop | None) -> Plan | Stop:
    asks = stop is not None and stop[0] is State.WAITING
    if not (goods.is_whole_order(lines) or Action.RESHIP in goods.order.unit_actions):
        # This shop can be told to send an order again, but not a part of one.
        return stop if stop and rule is None else (State.IN_REVIEW, (Reason.UNSUPPORTED_REQUEST,))
    value = goods.valuation(within(lines, goods.open))
    if without(lines, goods.open):
        prices = (goods.lines[id_].worth(count) for id_, count in lines.items())
        value = Valuation(
            nothing(goods.order), Breakdown(), Money.total(prices, goods.order.currency)
        )
    if value.amount < value.in_full and not asks:
        # They were made good in part or in full already, so new ones are more than is owed.
        state, reasons = stop or (State.IN_REVIEW, ())
        stop = state, (*reasons, Reason.BEYOND_ACCOUNT)
    return Plan(
        Action.RESHIP,
        value.in_full,
        rule,
        as_units(lines),
        change=OrderChange(action=Action.RESHIP),
        breakdown=value.breakdown.replace(
            rule=rule or (Rule.LOST if goods.lost == lines else None)
        ),
        stop=stop,
        beyond_account=value.amount < value.in_full,
    )


ACTION = ActionType(Effect.REMEDY, check)
