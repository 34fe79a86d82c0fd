"""Judges a run from what the help desk and the providers recorded. Only the ledger is ours."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass

from refundry.contracts.codes import Action
from refundry.contracts.payouts import LedgerAccount, LedgerEntry
from refundry.sandbox.chaos.disputes import DisputeActor
from refundry.sandbox.chaos.workload import PER_CUSTOMER, TIGHT, ChaosCase, per_day
from refundry.sandbox.simulators.shop_documents import RefundDocument
from refundry.sandbox.simulators.zendesk.account import SimulatedTicket


@dataclass(frozen=True)
class Violations:
    """The number of times that a run broke each promise. It is false if all are zero."""

    paid_twice: int
    overpaid: int
    limit_breaches: int
    lost: int
    duplicate_comments: int
    false_messages: int
    ledger_breaks: int

    def __bool__(self) -> bool:
        return any(astuple(self))


def count_violations(cases: Sequence[ChaosCase], ledger: Iterable[LedgerEntry]) -> Violations:
    """Checks every case of a run, and the ledger, against the simulators' records."""
    tickets = [(case, ticket) for case in cases for ticket in case.tickets]
    disputes = [case.dispute for case in cases if case.dispute]
    return Violations(
        paid_twice=sum(map(_was_done_twice, cases)),
        overpaid=sum(
            sum(r.amount for r in _unfailed_refunds(case)) > _owed(case) for case in cases
        ),
        limit_breaches=_limit_breaches(cases),
        lost=sum(_is_lost(*one) for one in tickets) + sum(not one.has_ended for one in disputes),
        duplicate_comments=sum(_repeats(*one) for one in tickets)
        + sum(map(_dispute_repeats, disputes)),
        false_messages=sum(map(_was_told_wrong, cases)) + sum(map(_was_noted_wrong, disputes)),
        ledger_breaks=_ledger_breaks(cases, ledger),
    )


def _unfailed_refunds(case: ChaosCase) -> list[RefundDocument]:
    return [refund for refund in case.sale.made if refund.status != "failed"]


def _changes_made(case: ChaosCase, action: Action) -> int:
    return sum(done.action == action for _, done in case.sale.done)


def _was_done_twice(case: ChaosCase) -> bool:
    responses = (len(chargeback.submitted) for chargeback in case.sale.chargebacks)
    return max(len(_unfailed_refunds(case)), len(case.sale.done), *responses) > 1


def _owed(case: ChaosCase) -> int:
    """Returns the most that may be paid on a case.

    Goods that are still on their way are not refunded as cancelled.
    """
    return (
        0
        if case.kind == "cancelled" and not _changes_made(case, Action.CANCEL_ORDER)
        else case.owed
    )


def _limit_breaches(cases: Sequence[ChaosCase]) -> int:
    customers, days = Counter[str](), Counter[object]()
    for case in cases:
        for refund in _unfailed_refunds(case) if case.store.name == TIGHT else ():
            customers[case.sale.customer] += refund.amount
            days[refund.created_at.date()] += refund.amount
    over_a_day = sum(total > per_day(len(cases)) for total in days.values())
    return over_a_day + sum(total > PER_CUSTOMER for total in customers.values())


def _is_lost(case: ChaosCase, ticket: SimulatedTicket) -> bool:
    """Returns whether a ticket is unanswered, or neither solved nor in review with a note."""
    helpdesk = case.store.helpdesk
    in_review = (ticket.status, ticket.properties["group_id"]) == ("open", helpdesk.review_group)
    has_an_owner = ticket.status == "solved" or (in_review and bool(helpdesk.notes(ticket)))
    return not (helpdesk.replies(ticket) and has_an_owner)


def _repeats(case: ChaosCase, ticket: SimulatedTicket) -> int:
    about_money = [reply for reply in case.store.helpdesk.replies(ticket) if "$" in reply]
    return max(_repeated_comments(ticket), len(about_money) - len(set(about_money)))


def _dispute_repeats(dispute: DisputeActor) -> int:
    tickets = dispute.tickets
    return len(tickets[1:]) + sum(map(_repeated_comments, tickets))


def _repeated_comments(ticket: SimulatedTicket) -> int:
    """Counts the comments that Refundry wrote twice on a ticket.

    The same words may come again only under a new key, and after someone else has acted.
    """
    keys, words, echoes = set[str](), set[str](), 0
    for audit in ticket.audits:
        if mark := audit["metadata"]["custom"].get("refundry"):
            said = {event["body"] for event in audit["events"] if event["type"] == "Comment"}
            echoes += mark["key"] in keys or bool(said & words)
            keys.add(mark["key"])
            words |= said
        else:
            words.clear()
    return echoes


def _was_told_wrong(case: ChaosCase) -> bool:
    """Returns whether a customer was told something that did not happen.

    As many tickets must end as refunded as there were refunds, each with its amount.
    """
    paid = [f"${r.amount / 100:.2f}" for r in case.sale.made if r.status == "succeeded"]
    done = [ticket for ticket in case.tickets if "refundry_completed" in ticket.tags]
    if case.kind == "reshipped":
        return len(done) > _changes_made(case, Action.RESHIP)
    last_words = [(case.store.helpdesk.replies(ticket) or [""])[-1] for ticket in done]
    untrue = len(done) > len(paid) or not all(any(a in w for a in paid) for w in last_words)
    all_declined = all("refundry_rejected" in ticket.tags for ticket in case.tickets)
    return untrue or (all_declined and bool(paid))


def _was_noted_wrong(dispute: DisputeActor) -> bool:
    notes = " ".join(
        note for ticket in dispute.tickets for note in dispute.store.helpdesk.notes(ticket)
    )
    truths = {
        "the evidence is with the bank": bool(dispute.chargeback.submitted),
        "the bank decided for the shop": dispute.chargeback.status == "won",
    }
    return any(claim in notes.lower() and not true for claim, true in truths.items())


def _ledger_breaks(cases: Sequence[ChaosCase], ledger: Iterable[LedgerEntry]) -> int:
    difference = Counter[str | None]()
    for entry in ledger:
        paid_out = (entry.credit is LedgerAccount.PROVIDER) - (
            entry.debit is LedgerAccount.PROVIDER
        )
        difference[entry.refund_key] += entry.amount.minor * paid_out
    for refund in (refund for case in cases for refund in case.sale.made):
        difference[refund.reference] -= refund.amount * (refund.status == "succeeded")
    for chargeback in (one for case in cases for one in case.sale.chargebacks):
        difference[chargeback.id] -= sum(fee - amount for amount, fee in chargeback.movements)
    return sum(map(bool, difference.values()))
