"""The seven questions, asked in order. The first without a certain answer stops the case."""

from collections.abc import Iterator

from refundry.contracts.codes import Intent, Mode, Reason, State
from refundry.contracts.facts import Facts, Proposal, Verdict
from refundry.rules.actions.choice import asked_for
from refundry.rules.actions.shape import Plan, Stop
from refundry.rules.authority import mode_of
from refundry.rules.proposal import MOST_ASKS, going_ahead, planned, propose, sender_is_payer
from refundry.rules.terms import Policy


def judge(facts: Facts, policy: Policy) -> Verdict:
    claim, plan = facts.claim, planned(facts, policy)
    proposal = propose(facts, policy, plan)
    state, reasons = next(_answers(facts, policy, plan, proposal))
    if claim.hold:
        state, reasons = State.IN_REVIEW, tuple(dict.fromkeys((claim.hold, *reasons)))
    if state is State.WAITING and claim.asked_for.count(reasons[0]) >= MOST_ASKS:
        state = State.IN_REVIEW
    choices = proposal.lines if proposal and Reason.ITEMS_MISSING in reasons else ()
    # A proposal goes only where it is acted on, approved or agreed to.
    to_agree = {Reason.CONFIRM_ACTION, Reason.OFFER_MADE, Reason.ITEMS_MISSING} & set(reasons)
    shown = state not in (State.WAITING, State.REJECTED) or to_agree
    return Verdict(
        state=state, reasons=reasons, proposal=proposal if shown else None, choices=choices
    )


def _answers(
    facts: Facts, policy: Policy, plan: Plan | Stop | None, proposal: Proposal | None
) -> Iterator[Stop]:
    """Only the first is ever taken, so each question may rely on those before it."""
    claim = facts.claim

    # 0. Does the customer still want this from us?
    yield from _not_for_the_system(facts, policy)

    # 1. Exactly one order number? Whatever else is sure to be needed is asked for with it.
    if claim.order is None:
        needs_address = claim.intent is Intent.CHANGE_ADDRESS and claim.address_from is None
        yield State.WAITING, (Reason.ORDER_MISSING, *[Reason.ADDRESS_MISSING] * needs_address)

    # 2. Does the order exist?
    if facts.order is None:
        yield _NO_ORDER.get(facts.lookup, (State.IN_REVIEW, (Reason.SHOP_UNAVAILABLE,)))

    # 3. Is the sender the payer?
    if not sender_is_payer(facts):
        yield State.IN_REVIEW, (Reason.IDENTITY_MISMATCH,)
    if not (claim.verified or facts.shadow):
        yield State.WAITING, (Reason.CONFIRM_IDENTITY,)

    # 4 and 5. Paid, with something left, and does a rule apply? Each action asks these its own way.
    assert plan is not None
    if not isinstance(plan, Plan):
        yield plan
    assert isinstance(plan, Plan)
    assert proposal is not None
    yield from _unsettled(plan, proposal)

    # 6. May the system act alone?
    yield State.IN_REVIEW if proposal.gates else going_ahead(plan.action), proposal.gates


_NO_ORDER: dict[str, Stop] = {
    "not_found": (State.REJECTED, (Reason.ORDER_NOT_FOUND,)),
    "out_of_reach": (State.IN_REVIEW, (Reason.ORDER_NOT_FOUND, Reason.ORDER_OUT_OF_REACH)),
    "unclear": (State.IN_REVIEW, (Reason.ORDER_UNCLEAR,)),
}


def _not_for_the_system(facts: Facts, policy: Policy) -> Iterator[Stop]:
    claim, action = facts.claim, asked_for(facts.claim)
    if claim.wish:
        yield State.IN_REVIEW, (claim.wish,)
    route = policy.route(claim.intent)
    if route == "conversation":
        yield (State.COMPLETED, ()) if claim.passage else (State.IN_REVIEW, (Reason.NO_ARTICLE,))
    if route != "flow" or action is None or mode_of(facts, action, policy) is Mode.OFF:
        yield State.IN_REVIEW, (Reason.ACTION_OFF,)


def _unsettled(plan: Plan, proposal: Proposal) -> Iterator[Stop]:
    unconfirmed = Reason.CONFIRM_ACTION in proposal.waivers
    if plan.stop:
        state, reasons = plan.stop
        if state is State.WAITING:
            # The question also states the action, so that one answer can settle both.
            yield state, (*reasons, *[Reason.CONFIRM_ACTION] * (unconfirmed and bool(plan.rule)))
        # A person is also shown every gate.
        yield state, (*reasons, *(proposal.gates if plan.rule else ()))
    if unconfirmed:
        yield State.WAITING, (Reason.OFFER_MADE if plan.is_offer else Reason.CONFIRM_ACTION,)
