"""The seven questions, asked in order. The first without a certain answer stops the case."""

from collections.abc import Iterator

from refundry.contracts.codes import Mode, Reason, State
from refundry.contracts.facts import Facts, Proposal, Verdict
from refundry.contracts.orders import Fulfilment, Order, RefundStatus
from refundry.rules.authority import mode_of
from refundry.rules.policy import CLAIMED, amount_asked, owed
from refundry.rules.proposal import propose, sender_is_payer
from refundry.rules.terms import Policy

MOST_ASKS = 3

Stop = tuple[State, tuple[Reason, ...]]


def judge(facts: Facts, policy: Policy) -> Verdict:
    proposal = propose(facts, policy)
    state, reasons = next(_stops(facts, policy, proposal), (State.EXECUTING, ()))
    hold = facts.claim.hold
    if hold and hold not in reasons:
        state, reasons = State.IN_REVIEW, (hold, *reasons)
    if state is State.WAITING and facts.claim.asked_for.count(reasons[0]) >= MOST_ASKS:
        state = State.IN_REVIEW
    # A proposal goes only where it is acted on, approved or confirmed.
    shown = state in (State.EXECUTING, State.IN_REVIEW) or Reason.CONFIRM_ACTION in reasons
    return Verdict(state=state, reasons=reasons, proposal=proposal if shown else None)


def _stops(facts: Facts, policy: Policy, proposal: Proposal | None) -> Iterator[Stop]:
    """Only the first is ever taken, so each question may rely on those before it."""
    claim, order = facts.claim, facts.order

    # 0. Does the customer still want this from us?
    if claim.hold in (Reason.ASKED_FOR_PERSON, Reason.REQUEST_WITHDRAWN):
        yield State.IN_REVIEW, (claim.hold,)
    if mode_of(facts, policy) is Mode.OFF:
        yield State.IN_REVIEW, (Reason.ACTION_OFF,)

    # 1. Exactly one order number?
    if claim.order is None:
        yield State.WAITING, (Reason.ORDER_MISSING,)

    # 2. Does the order exist?
    if facts.lookup == "not_found":
        yield State.REJECTED, (Reason.ORDER_NOT_FOUND,)
    if facts.lookup == "out_of_reach":
        yield State.IN_REVIEW, (Reason.ORDER_NOT_FOUND, Reason.ORDER_OUT_OF_REACH)
    if facts.lookup == "unclear":
        yield State.IN_REVIEW, (Reason.ORDER_UNCLEAR,)
    if order is None:
        yield State.IN_REVIEW, (Reason.SHOP_UNAVAILABLE,)
    assert order is not None

    # 3. Is the sender the payer?
    if not sender_is_payer(facts):
        yield State.IN_REVIEW, (Reason.IDENTITY_MISMATCH,)
    if not (claim.verified or facts.shadow):
        yield State.WAITING, (Reason.CONFIRM_IDENTITY,)

    # 4. Paid, with something left?
    if not order.left:
        yield _nothing_left(order)
    assert proposal is not None

    # 5. Does a rule apply?
    yield from _unsettled_claim(facts, order, policy, proposal)

    # 6. May the system act alone?
    if proposal.gates:
        yield State.IN_REVIEW, proposal.gates


def _nothing_left(order: Order) -> Stop:
    if not order.paid:
        return State.REJECTED, (Reason.NOT_PAID,)
    if any(refund.status is RefundStatus.PENDING for refund in order.refunds):
        # It would be untrue to say "already refunded" while that refund can still fail.
        return State.IN_REVIEW, (Reason.ORDER_LIMIT,)
    return State.REJECTED, (Reason.ALREADY_REFUNDED,)


def _unsettled_claim(
    facts: Facts, order: Order, policy: Policy, proposal: Proposal
) -> Iterator[Stop]:
    if proposal.rule is None:
        if _a_reason_would_help(facts, order, policy):
            yield State.WAITING, (Reason.REASON_MISSING,)
        declines = policy.not_eligible == "rejected"
        yield State.REJECTED if declines else State.IN_REVIEW, (Reason.NOT_ELIGIBLE,)
    asked = amount_asked(facts, order)
    # These are for a person, who is also shown every gate.
    if asked and order.left < asked:
        yield State.IN_REVIEW, (Reason.AMOUNT_EXCEEDS_PAID, *proposal.gates)
    if facts.claim.amount and not asked and proposal.rule in CLAIMED:
        yield State.IN_REVIEW, (Reason.AMOUNT_UNCLEAR, *proposal.gates)
    if Reason.CONFIRM_ACTION in proposal.waivers:
        yield State.WAITING, (Reason.CONFIRM_ACTION,)


def _a_reason_would_help(facts: Facts, order: Order, policy: Policy) -> bool:
    if facts.claim.reason is not None or order.fulfilment is not Fulfilment.DELIVERED:
        return False
    claims = (facts.claim.model_copy(update={"reason": reason}) for reason in CLAIMED.values())
    return any(owed(facts.model_copy(update={"claim": claim}), order, policy) for claim in claims)
