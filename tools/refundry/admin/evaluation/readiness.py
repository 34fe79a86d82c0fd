"""Decides past requests in their order, to show what Refundry would have resolved alone."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import Literal

from refundry.admin.evaluation.anonymous import anonymize
from refundry.admin.evaluation.cases import KnownCase, KnownOutcome
from refundry.admin.evaluation.order_history import (
    Given,
    before,
    cash_in,
    order_as_of,
    outcome_from_records,
    remedies,
)
from refundry.admin.evaluation.past_tickets import PastRequest
from refundry.admin.evaluation.scoring import marks
from refundry.contracts.base import digest
from refundry.contracts.codes import Action, Reason, State
from refundry.contracts.decisions import Reviewers
from refundry.contracts.facts import Facts, Usage, Verdict
from refundry.contracts.money import Money
from refundry.decision.domain.lookup import gather
from refundry.rules.days import day_of
from refundry.rules.verdict import decide

Result = Literal["granted", "answered", "declined", "asks_customer", "needs_person"]
ALONE: tuple[Result, ...] = ("granted", "answered", "declined")

_RESULTS: dict[State, Result] = {
    State.EXECUTING: "granted",
    State.COMPLETED: "answered",
    State.REJECTED: "declined",
    State.WAITING: "asks_customer",
}
_IN_KIND = (Action.CREDIT, Action.RESHIP, Action.REDO)


@dataclass(frozen=True)
class Assessed:
    """One past request: what Refundry would have done, and what people did."""

    ticket_id: int
    asked_at: datetime
    subject: str = field(repr=False)
    order: str | None
    verdict: Verdict
    # Live, the customer would first have been asked to agree.
    needs_yes: bool
    known: KnownOutcome | None
    refunded_by_people: Money | None

    @property
    def result(self) -> Result:
        # To be told that an order does not exist settles nothing: the number was probably wrong.
        if Reason.ORDER_NOT_FOUND in self.verdict.reasons and self.verdict.state is State.REJECTED:
            return "asks_customer"
        return _RESULTS.get(self.verdict.state, "needs_person")

    @property
    def alone(self) -> bool:
        return self.result in ALONE

    @property
    def agrees(self) -> bool | None:
        """Whether it is resolved as people did it. None if it is not, or that is not known."""
        return marks(self.known, self.verdict)["decision"] if self.alone and self.known else None

    def sums(self) -> dict[str, int]:
        """Returns what it adds to each sum of money, in the order's currency."""
        people = self.refunded_by_people.minor if self.refunded_by_people else 0
        proposal = self.verdict.proposal
        proposed = proposal.amount.minor if proposal else 0
        if not self.alone:
            waiting = proposed if self.result == "needs_person" else 0
            return {"people_refunded": people, "proposed_to_a_person": waiting}
        sums = {"people_refunded": people, "people_refunded_on_those": people}
        action = proposal.action if proposal and self.result == "granted" else None
        if action is Action.OPEN_RETURN:
            # Its refund follows the goods, so there is nothing to compare yet.
            return sums | {"people_refunded_after_returns": people}
        cash = proposed if action and action not in _IN_KIND else 0
        return sums | {
            "refunded_alone": cash,
            "credit_and_goods_alone": proposed if action in _IN_KIND else 0,
            "more_than_people": max(0, cash - people) if self.known else 0,
            "less_than_people": max(0, people - cash),
        }


@dataclass
class Readiness:
    """Each past request's result, and the cases that were made of them."""

    requests: list[Assessed] = field(default_factory=list)
    cases: list[KnownCase] = field(default_factory=list)

    def blockers(self) -> dict[Reason, list[Assessed]]:
        """Returns the requests that each reason blocks, the commonest reason first."""
        blocked = defaultdict[Reason, list[Assessed]](list)
        for request in self.requests:
            for reason in () if request.alone else request.verdict.reasons:
                blocked[reason].append(request)
        return dict(sorted(blocked.items(), key=lambda item: (-len(item[1]), item[0])))

    def money(self) -> dict[str, Counter[str]]:
        """Returns the sums for each currency, in minor units."""
        sums = defaultdict[str, Counter[str]](Counter)
        for request in self.requests:
            if request.refunded_by_people is not None:
                sums[request.refunded_by_people.currency].update(request.sums())
        return dict(sorted(sums.items()))


def assess(shop: str, requests: Iterable[PastRequest], now: datetime) -> Readiness:
    """Decides each past request under today's policy, and compares it with what people did."""
    readiness, past = Readiness(), _PastUsage()
    for request in sorted(requests, key=lambda request: request.update.now):
        facts, known, refunded = past.replay(request)
        if known and known.decision == "decline" and request.dealt_with_by > now:
            # People may yet give something.
            known = None
        ticket_id, policy = request.update.case.ticket_id, request.update.policy
        verdict, live = decide(facts, policy), decide(facts.replace(shadow=False), policy)
        readiness.requests.append(
            Assessed(
                ticket_id,
                facts.asked_at,
                request.subject,
                facts.claim.order,
                verdict,
                verdict.state is not State.WAITING and live.state is State.WAITING,
                known,
                refunded,
            )
        )
        if known:
            name = f"past ticket {digest([shop, ticket_id, facts.claim.audit_id])[:12]}"
            readiness.cases.append(
                KnownCase(name=name, shop=shop, known=known, facts=anonymize(facts))
            )
    return readiness


class _PastUsage:
    """Tracks what the requests so far have used: the day's limit, and the refunds they explain."""

    def __init__(self) -> None:
        self._paid = Counter[tuple[date, str]]()
        self._explained = defaultdict[str, set[Given]](set)
        self._open_until: dict[str, datetime] = {}

    def replay(self, request: PastRequest) -> tuple[Facts, KnownOutcome | None, Money | None]:
        """Returns a request's facts, and what people did and refunded, if it has an order."""
        update, lookup, order = request.update, request.lookup, request.lookup.order
        if order is None:
            return gather(update, lookup, Reviewers())[1], None, None
        day = day_of(update.now, update.time_zone), order.currency
        open_until = self._open_until.get(order.id, update.now)
        usage = Usage(
            today=Money(minor=self._paid[day], currency=order.currency),
            open_complaint=open_until > update.now,
            listed=request.listed,
        )
        # Of two tickets about one order, the earlier gets the refund.
        since_asking = remedies(order, update.claim.first_asked_at, request.dealt_with_by)
        given = [remedy for remedy in since_asking if remedy not in self._explained[order.id]]
        self._explained[order.id].update(given)
        order_then = order_as_of(order, update.now, update.claim)
        known = outcome_from_records(update.claim.intent, order, order_then, given)
        refunded = cash_in(given, order.currency)
        self._paid[day] += refunded.minor
        self._open_until[order.id] = max(open_until, request.solved_at)
        # An offer was taken only if that is what people gave. Any before it were turned down.
        offers, taken = update.policy.offers, known and known.action
        declined = offers.index(taken) if taken in offers else len(offers)
        update = update.with_claim(offers_declined=declined)
        then = replace(
            lookup,
            order=order_then,
            other_refunds=before(update.now, lookup.other_refunds),
            usage=usage,
        )
        return gather(update, then, Reviewers())[1], known, refunded
