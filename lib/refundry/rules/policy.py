"""Works out what the customer is owed. Who may grant it is decided in `authority`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from refundry.contracts.codes import ClaimReason, Reason, Rule
from refundry.contracts.facts import Facts
from refundry.contracts.money import Money
from refundry.contracts.orders import Fulfilment, Order, Payment, Units
from refundry.rules.days import days_between
from refundry.rules.goods import Goods
from refundry.rules.terms import Policy

# Goes up whenever the same facts and policy could give another answer.
VERSION = 3

# What a customer can say of goods that came, and the rule that each claim selects.
GOODS_RULES: dict[ClaimReason | None, Rule] = {
    ClaimReason.DAMAGED: Rule.DAMAGED,
    ClaimReason.WRONG_ITEM: Rule.WRONG_ITEM,
    ClaimReason.MISSING_ITEM: Rule.MISSING_ITEM,
}


@dataclass(frozen=True)
class Owed:
    """The amount and the units that are owed under one rule."""

    rule: Rule
    amount: Money
    lines: tuple[Units, ...] = ()
    # What the customer must still supply. Until then the amount is the most that it could be.
    missing: tuple[Reason, ...] = ()


def owed(facts: Facts, order: Order, policy: Policy) -> Owed | None:
    """Returns what is owed under the first rule that is switched on and applies, if any does."""
    for rule, owed_under in _RULES.items():
        if rule in policy.rules and (due := owed_under(facts, order, policy)) and due.amount:
            return replace(due, amount=min(due.amount, order.left))
    return None


def amount_asked(facts: Facts, order: Order) -> Money | None:
    """Returns the amount that the customer typed, if it is clear in the order's currency."""
    return facts.claim.amount.to_money(order.currency) if facts.claim.amount else None


def share_asked(facts: Facts, whole: Money) -> Money:
    """Returns the share of `whole` that the customer asked for: all, unless they gave one."""
    share = facts.claim.share or 100
    return whole.allocate([share, 100 - share])[0]


def last_day(rule: Rule, policy: Policy) -> int:
    """Returns the last day of a rule's window on which a request is in time."""
    days = policy.windows_in_force[rule]
    return days - 1 if rule in GOODS_RULES.values() else days


def extra_charges(order: Order) -> list[Payment]:
    """Returns the payments that repeat an earlier one's amount, beyond the order's total."""
    surplus = order.paid.less(order.total)
    earlier = list(order.settled)
    extra = []
    while earlier:
        payment = earlier.pop()
        if payment.amount <= surplus and any(other.amount == payment.amount for other in earlier):
            extra.append(payment)
            surplus = surplus.less(payment.amount)
    return extra


def _duplicate_charge(facts: Facts, order: Order, policy: Policy) -> Owed | None:
    extra = Money.total((payment.amount for payment in extra_charges(order)), order.currency)
    # Whichever payment an earlier refund went through, it has made good that much of the excess.
    return Owed(Rule.DUPLICATE_CHARGE, extra.less(order.refunded))


def _seller_cancelled(facts: Facts, order: Order, policy: Policy) -> Owed | None:
    cancelled = order.fulfilment is Fulfilment.SELLER_CANCELLED
    return Owed(Rule.SELLER_CANCELLED, order.left) if cancelled else None


def _technical_failure(facts: Facts, order: Order, policy: Policy) -> Owed | None:
    return Owed(Rule.TECHNICAL_FAILURE, order.left) if order.technical_failure else None


def _withdrawal(facts: Facts, order: Order, policy: Policy) -> Owed | None:
    days = days_between(order.settled[0].at, facts.asked_at, facts.time_zone)
    in_time = days <= policy.windows.withdrawal_days
    took_place = order.fulfilment is Fulfilment.DELIVERED
    return Owed(Rule.WITHDRAWAL, order.left) if in_time and not took_place else None


def _returned(facts: Facts, order: Order, policy: Policy) -> Owed | None:
    goods = Goods(facts, order, policy)
    if not (goods.returned_units and delivered_within(facts, order, policy.windows.return_days)):
        return None
    amount = goods.worth(goods.returned_units).less(policy.return_fee(order.currency))
    return Owed(Rule.RETURNED, amount, goods.returned_units)


def _lost(facts: Facts, order: Order, policy: Policy) -> Owed | None:
    return Owed(Rule.LOST, order.left) if order.fulfilment is Fulfilment.LOST else None


def _goods_claim(rule: Rule, facts: Facts, order: Order, policy: Policy) -> Owed | None:
    """Returns what is owed for goods that are said to be damaged, wrong or missing."""
    claim = facts.claim
    if GOODS_RULES.get(claim.reason) is not rule:
        return None
    if not delivered_within(facts, order, last_day(rule, policy)):
        return None
    goods, asked = Goods(facts, order, policy), amount_asked(facts, order) or order.left
    lines = goods.singled_out if claim.lines else goods.unrefunded
    amount = min(share_asked(facts, goods.worth(lines)), asked)
    # While the units are not known, a photo is asked for only if any choice would need one.
    each = (goods.worth((Units(line_id=units.line_id, count=1),)) for units in lines)
    least = amount if goods.named else min([amount, *each])
    needs_photo = rule is not Rule.MISSING_ITEM and least.major > policy.damage.photo_over
    missing = {
        Reason.ITEMS_MISSING: not goods.named,
        Reason.PHOTO_MISSING: needs_photo and not claim.photo,
    }
    return Owed(rule, amount, lines, tuple(what for what in missing if missing[what]))


def _service_failed(facts: Facts, order: Order, policy: Policy) -> Owed | None:
    if facts.claim.reason is not ClaimReason.SERVICE_FAILED:
        return None
    if not delivered_within(facts, order, policy.windows.service_days):
        return None
    return Owed(Rule.SERVICE_FAILED, amount_asked(facts, order) or share_asked(facts, order.left))


def delivered_within(facts: Facts, order: Order, most_days: int) -> bool:
    """Returns whether the first request came within `most_days` of delivery.

    What the shop cannot say passes here, and fails the gate `delivery_unknown` instead.
    """
    if order.fulfilment not in (Fulfilment.DELIVERED, Fulfilment.UNKNOWN):
        return False
    days = days_since_delivery(facts, order)
    return days is None or days <= most_days


def days_since_delivery(facts: Facts, order: Order) -> int | None:
    """Returns the days from delivery to the first request.

    None if it was not delivered, or the shop cannot say when.
    """
    if order.fulfilment is not Fulfilment.DELIVERED or order.fulfilled_at is None:
        return None
    return days_between(order.fulfilled_at, facts.asked_at, facts.time_zone)


_RULES: dict[Rule, Callable[[Facts, Order, Policy], Owed | None]] = {
    Rule.DUPLICATE_CHARGE: _duplicate_charge,
    Rule.SELLER_CANCELLED: _seller_cancelled,
    Rule.TECHNICAL_FAILURE: _technical_failure,
    Rule.WITHDRAWAL: _withdrawal,
    Rule.RETURNED: _returned,
    Rule.LOST: _lost,
    Rule.DAMAGED: partial(_goods_claim, Rule.DAMAGED),
    Rule.WRONG_ITEM: partial(_goods_claim, Rule.WRONG_ITEM),
    Rule.MISSING_ITEM: partial(_goods_claim, Rule.MISSING_ITEM),
    Rule.SERVICE_FAILED: _service_failed,
}

# The rules that a customer's claim selects. The others need no word from the customer.
CLAIMED = (*GOODS_RULES.values(), Rule.SERVICE_FAILED)
