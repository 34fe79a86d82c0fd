"""Gives another variant of the same product, and never charges for it.

Before dispatch it edits the order. After delivery it opens a return: see `release_exchange`.
"""

from dataclasses import replace

from refundry.contracts.codes import Action, Reason, State
from refundry.contracts.money import Money
from refundry.contracts.orders import Variant
from refundry.contracts.payouts import OrderChange
from refundry.rules import returns
from refundry.rules.account import Account
from refundry.rules.actions import release_exchange
from refundry.rules.counts import Counts, as_units, within, without
from refundry.rules.goods import Goods
from refundry.rules.plans import (
    ActionType,
    Effect,
    Plan,
    Stop,
    is_cancelled,
    made_good,
    not_eligible,
    nothing,
    nothing_left,
)


def check(goods: Goods) -> Plan | Stop:
    """Plans the exchange of some units of one line."""
    if returns.own_exchange(goods):
        return release_exchange.check(goods)
    order = goods.order
    if Action.EXCHANGE not in order.unit_actions:
        return _for_a_person(Reason.UNSUPPORTED_REQUEST)
    if is_cancelled(order):
        return State.REJECTED, (Reason.ALREADY_CANCELLED,)
    if stop := nothing_left(order):
        return stop
    unsent = within(goods.meant, goods.unsent)
    arrived = without(returns.accepted(goods), returns.in_open_return(goods))
    if not (lines := unsent | arrived):
        return _cannot_go_back(goods)
    if not goods.named:
        plan = Plan(Action.EXCHANGE, nothing(order), lines=as_units(lines))
        return replace(plan, stop=(State.WAITING, (Reason.ITEMS_MISSING,)))
    if len(goods.named) > 1 or lines != goods.named or (unsent and arrived):
        return _for_a_person(Reason.UNSUPPORTED_REQUEST)
    return _for_variant(goods, lines, with_return=bool(arrived))


def choices(goods: Goods) -> list[Variant]:
    """Returns the variants that can be offered: in stock, and no dearer than the one bought."""
    ((line_id, count),) = goods.named.items()
    variants = [variant for variant in goods.facts.variants if variant.line_id == line_id]
    bought = next((variant for variant in variants if variant.bought), None)
    return [
        variant
        for variant in variants
        if bought
        and not variant.bought
        and _in_stock(variant, count)
        and variant.price <= bought.price
    ]


def difference_for(account: Account, lines: Counts, bought: Variant, wanted: Variant) -> Money:
    """Returns what is refunded if these units are exchanged for a cheaper variant."""
    # A cheaper variant keeps the line's discount, so the difference is in proportion.
    value = account.valuation(lines, shipping=False, duties=False).amount
    return value.allocate([bought.price.less(wanted.price).minor, wanted.price.minor])[0]


def _for_variant(goods: Goods, lines: Counts, *, with_return: bool) -> Plan | Stop:
    ((line_id, count),) = lines.items()
    variants = {v.id: v for v in goods.facts.variants if v.line_id == line_id}
    bought = next((variant for variant in variants.values() if variant.bought), None)
    wanted = variants.get(goods.claim.variant or "")
    change = OrderChange(action=Action.EXCHANGE, with_return=with_return, reason=goods.claim.reason)
    plan = Plan(
        Action.EXCHANGE, nothing(goods.order), lines=as_units(lines), more_follows=with_return
    )
    value = goods.account.valuation(lines, shipping=False, duties=False)
    if value.amount < value.in_full:
        return made_good(goods) if goods.account.unpaid else _for_a_person(Reason.ORDER_LIMIT)
    if bought is None or wanted is None or wanted.bought:
        if not choices(goods):
            return _for_a_person(Reason.VARIANT_UNAVAILABLE)
        return replace(plan, change=change, stop=(State.WAITING, (Reason.VARIANT_MISSING,)))
    if not _in_stock(wanted, count):
        return _for_a_person(Reason.VARIANT_UNAVAILABLE)
    difference = difference_for(goods.account, lines, bought, wanted)
    change = change.replace(variant=wanted.id, difference=(with_return and difference) or None)
    return replace(
        plan,
        amount=plan.amount if with_return else difference,
        change=change,
        pays_cash=True,
        stop=_for_a_person(Reason.VARIANT_DEARER) if bought.price < wanted.price else None,
    )


def _cannot_go_back(goods: Goods) -> Stop:
    """Says why none of the units that are meant can be exchanged."""
    here = within(goods.meant, goods.arrived())
    if not here:
        return _for_a_person(Reason.ALREADY_SHIPPED if goods.meant else Reason.ORDER_LIMIT)
    if returns.accepted(goods):
        # They are in a return for a refund already.
        return _for_a_person(Reason.UNSUPPORTED_REQUEST)
    return not_eligible(goods.policy, *[Reason.FINAL_SALE] * (not goods.returnable(here)))


def _in_stock(variant: Variant, count: int) -> bool:
    return variant.available is None or variant.available >= count


def _for_a_person(reason: Reason) -> Stop:
    return State.IN_REVIEW, (reason,)


ACTION = ActionType(Effect.CHANGE, check, always_confirmed=True)
