"""Turns what is owed into an exact payout: which payments, and what stands in the way."""

from refundry.contracts.codes import Reason
from refundry.contracts.facts import Facts, Proof, Proposal
from refundry.contracts.money import Money
from refundry.contracts.orders import Order
from refundry.contracts.payouts import Share
from refundry.rules.authority import authority
from refundry.rules.history import past_refunds
from refundry.rules.policy import amount_asked, extra_charges, owed
from refundry.rules.terms import Policy


def propose(facts: Facts, policy: Policy, approved: Money | None = None) -> Proposal | None:
    """None if there is nothing that anyone could approve. `approved` is a reviewer's own amount."""
    order, usage, claim = facts.order, facts.usage, facts.claim
    if order is None or usage is None or not order.left or claim.hold is Reason.REQUEST_WITHDRAWN:
        return None
    due = owed(facts, order, policy)
    suggested = due.amount if due else min(amount_asked(facts, order) or order.left, order.left)
    amount = approved or suggested
    consented = claim.chosen_on_form or claim.confirmed == suggested or facts.shadow
    waivers = {
        Reason.IDENTITY_MISMATCH: not sender_is_payer(facts),
        Reason.CONFIRM_IDENTITY: sender_is_payer(facts) and not (claim.verified or facts.shadow),
        Reason.NOT_ELIGIBLE: due is None,
        Reason.CONFIRM_ACTION: not consented,
    }
    granted = authority(facts, order, amount, usage, policy)
    return Proposal(
        amount=amount,
        rule=due.rule if due else None,
        band=granted.band,
        gates=granted.failed_gates,
        waivers=tuple(reason for reason, stands in waivers.items() if stands),
        proof=Proof(
            paid=shares(order, amount),
            delivered=order.fulfilment,
            delivered_at=order.fulfilled_at,
            first=not any(refund.on_this_order for refund in past_refunds(facts, order, usage)),
        ),
    )


def sender_is_payer(facts: Facts) -> bool:
    return facts.payer is not None and facts.claim.sender == facts.payer


def shares(order: Order, amount: Money) -> tuple[Share, ...]:
    """Money goes back the way it came: extra charges first, then the newest payment."""
    extra = extra_charges(order)
    found = []
    for payment in [*extra, *(p for p in reversed(order.settled) if p not in extra)]:
        if part := min(amount, order.left_on(payment)):
            found.append(
                Share(
                    payment_id=payment.id,
                    amount=part,
                    settled=payment.amount,
                    method=payment.method,
                )
            )
            amount = amount.less(part)
    assert not amount, "a payout is never more than is left"
    return tuple(found)
