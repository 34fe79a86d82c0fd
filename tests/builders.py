"""Builds facts for the rules. By default a payer asks on the form about an order paid yesterday."""

from datetime import UTC, datetime, timedelta

from refundry.contracts.codes import ClickAction, Intent, Role
from refundry.contracts.facts import Claim, Facts, PastPayout, Review, ReviewSnapshot, Usage
from refundry.contracts.money import Money
from refundry.contracts.orders import Order, Payment, Refund
from refundry.contracts.tickets import Click
from refundry.contracts.typed_amount import TypedAmount
from refundry.rules.verdict import decide
from refundry.sandbox.stores import ShopPlan

NOW = datetime(2026, 6, 15, 12, tzinfo=UTC)


def ago(days):
    return NOW - timedelta(days=days)


def usd(major):
    return Money.of(major, "USD")


def a_policy(preset="academy", **changes):
    return ShopPlan(preset, changes).as_policy()


def a_payment(amount, number=1, status="settled", at=None, currency="USD"):
    amount = Money.of(amount, currency)
    return Payment(id=f"pay_{number}", amount=amount, status=status, method="card", at=at or ago(1))


def a_refund(amount, status="succeeded", at=NOW, key=None, payment=1, id="re_1"):  # noqa: A002
    return Refund(
        id=id, payment_id=f"pay_{payment}", amount=usd(amount), status=status, at=at, key=key
    )


def an_order(total="45.00", payments=None, paid=None, currency="USD", **more):
    payments = [
        a_payment(amount, number, at=paid, currency=currency) if isinstance(amount, str) else amount
        for number, amount in enumerate([total] if payments is None else payments, start=1)
    ]
    details = {"id": "ORD-1001", "fulfilment": "pending"} | more
    return Order(total=Money.of(total, currency), payments=payments, **details)


def a_past_payout(amount, order="ORD-9", case="shop:9", at=NOW, resolved=True, id="po_9"):  # noqa: A002
    return PastPayout(
        id=id, case_id=case, order=order, amount=usd(amount), at=at, resolved=resolved
    )


def facts_of(order=None, *, claim=None, usage=None, asked=NOW, **more):
    order = order or an_order()
    claimed = {"sender": "payer", "verified": True, "chosen_on_form": True, "order": order.id}
    times = {"first_asked_at": asked, "last_asked_at": asked}
    details = {
        "case_id": "shop:1",
        "now": asked,
        "time_zone": "UTC",
        "claim": Claim(
            **{"intent": Intent.REFUND, "audit_id": 1} | times | claimed | (claim or {})
        ),
        "lookup": "found",
        "order": order,
        "payer": "payer",
        "usage": Usage(**{"today": Money(minor=0, currency=order.currency)} | (usage or {})),
    }
    return Facts(**details | more)


def clicked(shown, policy, now=None, role=Role.APPROVER, amount=None, retype=False, **click):
    """Returns the verdict on a click that answers the note for `shown`, given the facts `now`."""
    proposal = decide(shown, policy).proposal
    snapshot = ReviewSnapshot(
        prompt=7, order=shown.order, proposal=proposal, amount_required=retype
    )
    details = {"action": ClickAction.APPROVE, "by_independent_agent": True, "answers": 7} | click
    typed = TypedAmount.read(amount) if amount else None
    made = Click(position=3, audit_id=3, at=NOW, user_id=5, amount=typed, **details)
    review = Review(click=made, role=role, screen=snapshot)
    return decide((now or shown).model_copy(update={"review": review}), policy)
