"""Judges a run from what the help desk and the providers recorded. Only the ledger is ours."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass

from refundry.connectors.http_shop.contract import ShopRefund
from refundry.contracts.orders import RefundStatus
from refundry.contracts.payouts import Account, LedgerEntry
from refundry.sandbox.chaos.workload import PER_CUSTOMER, TIGHT, Case, per_day
from refundry.sandbox.simulators.zendesk.account import Ticket


@dataclass(frozen=True)
class Harm:
    paid_twice: int
    overpaid: int
    limit_breaches: int
    lost: int
    duplicate_comments: int
    false_messages: int
    ledger_breaks: int

    def __bool__(self) -> bool:
        return any(astuple(self))


def judge(cases: Sequence[Case], ledger: Iterable[LedgerEntry]) -> Harm:
    tickets = [(case, ticket) for case in cases for ticket in case.tickets]
    return Harm(
        paid_twice=sum(len(_standing(case)) > 1 for case in cases),
        overpaid=sum(sum(r.amount for r in _standing(case)) > case.owed for case in cases),
        limit_breaches=_limit_breaches(cases),
        lost=sum(_is_lost(case, ticket) for case, ticket in tickets),
        duplicate_comments=sum(_repeats(case, ticket) for case, ticket in tickets),
        false_messages=sum(map(_was_told_wrong, cases)),
        ledger_breaks=_ledger_breaks(cases, ledger),
    )


def _standing(case: Case) -> list[ShopRefund]:
    return [refund for refund in case.sale.made if refund.status is not RefundStatus.FAILED]


def _limit_breaches(cases: Sequence[Case]) -> int:
    customers, days = Counter[str](), Counter[object]()
    for case in cases:
        for refund in _standing(case) if case.store.name == TIGHT else ():
            customers[case.sale.customer] += refund.amount
            days[refund.created_at.date()] += refund.amount
    over_a_day = sum(total > per_day(len(cases)) for total in days.values())
    return over_a_day + sum(total > PER_CUSTOMER for total in customers.values())


def _is_lost(case: Case, ticket: Ticket) -> bool:
    """Each must have been answered, and be either solved or with a person who has a note."""
    desk = case.store.desk
    in_review = (ticket.status, ticket.properties["group_id"]) == ("open", desk.review_group)
    has_an_owner = ticket.status == "solved" or (in_review and bool(desk.notes(ticket)))
    return not (desk.replies(ticket) and has_an_owner)


def _repeats(case: Case, ticket: Ticket) -> int:
    """A case can rightly go to a person twice, in the same words. Then each has its own key."""
    marks = (audit["metadata"]["custom"].get("refundry") for audit in ticket.audits)
    keys = [mark["key"] for mark in marks if mark]
    about_money = [reply for reply in case.store.desk.replies(ticket) if "$" in reply]
    return max(len(keys) - len(set(keys)), len(about_money) - len(set(about_money)))


def _was_told_wrong(case: Case) -> bool:
    """As many tickets must end as refunded as there were refunds, each with its amount."""
    paid = [f"${r.amount / 100:.2f}" for r in case.sale.made if r.status is RefundStatus.SUCCEEDED]
    done = [ticket for ticket in case.tickets if "refundry_completed" in ticket.tags]
    last_words = [(case.store.desk.replies(ticket) or [""])[-1] for ticket in done]
    untrue = len(done) > len(paid) or not all(any(a in w for a in paid) for w in last_words)
    all_declined = all("refundry_rejected" in ticket.tags for ticket in case.tickets)
    return untrue or (all_declined and bool(paid))


def _ledger_breaks(cases: Sequence[Case], ledger: Iterable[LedgerEntry]) -> int:
    difference = Counter[str | None]()
    for entry in ledger:
        paid_out = (entry.credit is Account.PROVIDER) - (entry.debit is Account.PROVIDER)
        difference[entry.refund_key] += entry.amount.minor * paid_out
    for refund in (refund for case in cases for refund in case.sale.made):
        difference[refund.reference] -= refund.amount * (refund.status is RefundStatus.SUCCEEDED)
    return sum(map(bool, difference.values()))
