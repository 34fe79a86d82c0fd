"""A month's remedies, drawn so that anyone can draw them again, with five checks on each."""

import heapq
from datetime import date
from typing import Literal

from pydantic import Field

from refundry.audit.reports.archive import Archive
from refundry.audit.reports.months import Month
from refundry.audit.reports.summary import Grant, Summary
from refundry.audit.reports.wording import money, words
from refundry.contracts.base import Record, digest
from refundry.contracts.decisions import CaseMoved, PolicyAdopted
from refundry.contracts.facts import Facts
from refundry.contracts.money import Money
from refundry.rules.policy import CLAIMED


class Check(Record):
    result: Literal["ok", "look", "n/a"]
    finding: str


class Drawn(Record):
    shop: str
    ticket_id: int
    order: str
    payout_id: str
    day: date
    action: str
    reason_code: str | None
    amount: Money
    status: str
    link: str | None
    checks: dict[str, Check]


class Sample(Record):
    month: str
    seed: str
    population: int = Field(description="The month's remedies that are paid or on their way.")
    drawn: tuple[Drawn, ...]


def draw(
    archive: Archive, month: Month, *, seed: str, size: int, shop: str | None, zendesk: str | None
) -> Sample:
    """The lowest digests of seed and id: the order of the records plays no part."""
    shops = archive.shops(shop)
    scope = (month.first_day.isoformat(), month.last_day.isoformat(), shop)
    (population,) = archive.sql.execute(
        "SELECT count(*) FROM remedies WHERE day BETWEEN ? AND ? AND shop = coalesce(?, shop)",
        scope,
    ).fetchone()
    rows = archive.sql.execute(
        "SELECT at, id, case_id FROM remedies "
        "WHERE day BETWEEN ? AND ? AND shop = coalesce(?, shop)",
        scope,
    )
    chosen = heapq.nsmallest(size, rows, key=lambda row: digest([seed, row[1]]))
    makes_offers = {
        adopted.hash: bool(adopted.policy.get("offers"))
        for name in shops
        for _, adopted in archive.newest_first(PolicyAdopted, name)
    }
    drawn = []
    for _, payout_id, case_id in sorted(chosen):
        case = archive.summary(case_id)
        assert case is not None
        moves = (e.data for e in archive.timeline(case_id) if isinstance(e.data, CaseMoved))
        moved = next(moved for moved in moves if moved.payout_id == payout_id)
        drawn.append(_checked(case, moved, makes_offers.get(moved.policy_hash), zendesk))
    return Sample(month=str(month), seed=seed, population=population, drawn=tuple(drawn))


def _checked(
    case: Summary, moved: CaseMoved, makes_offers: bool | None, zendesk: str | None
) -> Drawn:
    assert moved.payout_id is not None
    grant = case.grants[moved.payout_id]
    amount = case.standing(moved.payout_id) or grant.amount
    return Drawn(
        shop=case.shop,
        ticket_id=moved.ticket_id,
        order=grant.order,
        payout_id=moved.payout_id,
        day=grant.day,
        action=grant.action,
        reason_code=grant.reason_code,
        amount=amount,
        status=case.status(moved.payout_id),
        link=f"{zendesk}/agent/tickets/{moved.ticket_id}" if zendesk else None,
        checks={
            "amount": _amount(amount, grant, moved.facts),
            "trigger": _trigger(grant, moved.facts),
            "offers": _offers(grant, moved, makes_offers),
            "conversation": _conversation(case),
            "approver": _approver(grant),
        },
    )


def _check(passes: bool, finding: str) -> Check:
    return Check(result="ok" if passes else "look", finding=finding)


def _amount(amount: Money, grant: Grant, facts: Facts) -> Check:
    order = facts.order
    assert order is not None
    finding = f"{money(amount)} against {money(order.paid)} settled"
    if order.refunded:
        finding += f", less {money(order.refunded)} refunded"
    if amount != grant.amount:
        finding += f"; {money(grant.amount)} was decided"
    return _check(amount <= order.left and amount == grant.amount, finding)


def _trigger(grant: Grant, facts: Facts) -> Check:
    claim = facts.claim
    how = "on the form" if claim.chosen_on_form else "in a message"
    who = "the payer" if grant.to_verified_payer else "an unverified sender"
    agreed = ", then confirmed" if claim.confirmed else ""
    finding = f"{who} asked {how} (audit {claim.audit_id}){agreed}"
    return _check(grant.to_verified_payer and bool(claim.chosen_on_form or agreed), finding)


def _offers(grant: Grant, moved: CaseMoved, makes_offers: bool | None) -> Check:
    if grant.form != "cash":
        return Check(result="n/a", finding="no cash was paid")
    if grant.offers:
        made = (f"{words(offer.action)} {money(offer.amount)}" for offer in grant.offers)
        return _check(True, f"offered {', '.join(made)}")
    if makes_offers is None:
        return _check(False, "none was made, and the policy is not among the records")
    exemptions = {
        "the policy makes none": not makes_offers,
        "the records show that cash was owed": moved.rule not in (None, *CLAIMED),
        "the customer named the remedy": moved.facts.claim.remedy is not None,
    }
    if because := next((text for text, applies in exemptions.items() if applies), None):
        return Check(result="n/a", finding=because)
    return _check(False, "none was made")


def _conversation(case: Summary) -> Check:
    count = sum(
        grant.form is not None and case.standing(payout_id) is not None
        for payout_id, grant in case.grants.items()
    )
    return _check(count == 1, f"{count} {'remedy' if count == 1 else 'remedies'} on this ticket")


def _approver(grant: Grant) -> Check:
    band = "no band" if grant.band is None else f"band {grant.band}"
    if grant.approver:
        role = grant.role or "who is no reviewer"
        return _check(grant.role is not None, f"Zendesk user {grant.approver}, {role}; {band}")
    if grant.needed_a_person:
        return _check(False, f"nobody, though it needed a person; {band}")
    return Check(result="n/a", finding=f"Refundry alone; {band}")
