"""Decides past requests in their order, to show what could have been automated before launch."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import date, datetime

from refundry.admin.evaluation.anonymous import anonymize
from refundry.admin.evaluation.cases import KnownCase, KnownOutcome
from refundry.admin.evaluation.order_history import (
    before,
    order_as_of,
    outcome_from_records,
    remedies,
)
from refundry.admin.evaluation.past_tickets import PastRequest
from refundry.admin.evaluation.scoring import marks
from refundry.contracts.base import digest
from refundry.contracts.codes import Reason, State
from refundry.contracts.decisions import Reviewers
from refundry.contracts.facts import Facts, Usage, Verdict
from refundry.contracts.money import Money
from refundry.contracts.orders import Order, OrderChangeMade, Refund
from refundry.decision.domain.lookup import gather
from refundry.rules.days import day_of
from refundry.rules.verdict import decide


@dataclass(frozen=True)
class Disagreement:
    """A past ticket that Refundry would have decided alone, and not as people did."""

    ticket_id: int
    known: KnownOutcome
    verdict: Verdict


@dataclass
class Readiness:
    """The counts of past requests that could have been automated, and what blocks the rest."""

    requests: int = 0
    automated: int = 0
    # Those of the automated where the records show what people did.
    compared: int = 0
    disagreements: list[Disagreement] = field(default_factory=list)
    blocked_by: Counter[Reason] = field(default_factory=Counter)
    blocked_only_by: Counter[Reason] = field(default_factory=Counter)
    cases: list[KnownCase] = field(default_factory=list)

    @property
    def agreed(self) -> int:
        return self.compared - len(self.disagreements)


def assess(shop: str, requests: Iterable[PastRequest]) -> Readiness:
    """Decides each past request under today's policy, and compares it with what people did."""
    readiness, past = Readiness(), _PastUsage()
    for request in sorted(requests, key=lambda request: request.update.now):
        facts, known = past.replay(request)
        ticket_id, verdict = request.update.case.ticket_id, decide(facts, request.update.policy)
        readiness.requests += 1
        if known:
            name = f"past ticket {digest([shop, ticket_id, facts.claim.audit_id])[:12]}"
            readiness.cases.append(
                KnownCase(name=name, shop=shop, known=known, facts=anonymize(facts))
            )
        if _is_blocked(verdict):
            readiness.blocked_by.update(verdict.reasons)
            readiness.blocked_only_by.update(verdict.reasons if len(verdict.reasons) == 1 else ())
            continue
        readiness.automated += 1
        readiness.compared += known is not None
        if known and not marks(known, verdict)["decision"]:
            readiness.disagreements.append(Disagreement(ticket_id, known, verdict))
    return readiness


def _is_blocked(verdict: Verdict) -> bool:
    """Returns whether a verdict leaves the request unsettled.

    To be told that an order does not exist settles nothing: the number was probably wrong.
    """
    stopped = verdict.state in (State.IN_REVIEW, State.WAITING)
    return stopped or Reason.ORDER_NOT_FOUND in verdict.reasons


class _PastUsage:
    """Tracks what the requests so far have used: the day's limit, and the refunds they explain."""

    def __init__(self) -> None:
        self._paid = Counter[tuple[date, str]]()
        self._explained = defaultdict[str, set[Refund | OrderChangeMade]](set)
        self._open_until: dict[str, datetime] = {}

    def replay(self, request: PastRequest) -> tuple[Facts, KnownOutcome | None]:
        update, lookup, order = request.update, request.lookup, request.lookup.order
        if order is None:
            return gather(update, lookup, Reviewers())[1], None
        day = day_of(update.now, update.time_zone), order.currency
        open_until = self._open_until.get(order.id, update.now)
        usage = Usage(
            today=Money(minor=self._paid[day], currency=order.currency),
            open_complaint=open_until > update.now,
        )
        known = self._outcome(request, order)
        self._paid[day] += known.amount.minor if known and known.amount else 0
        self._open_until[order.id] = max(open_until, request.solved_at)
        # An offer was taken only if that is what people gave. Any before it were turned down.
        offers, taken = update.policy.offers, known and known.action
        declined = offers.index(taken) if taken in offers else len(offers)
        update = update.with_claim(offers_declined=declined)
        then = replace(
            lookup,
            order=order_as_of(order, update.now),
            other_refunds=before(update.now, lookup.other_refunds),
            usage=usage,
        )
        return gather(update, then, Reviewers())[1], known

    def _outcome(self, request: PastRequest, order: Order) -> KnownOutcome | None:
        """Returns what people did about a request.

        Of two tickets about one order, the earlier gets the refund.
        """
        claim, explained = request.update.claim, self._explained[order.id]
        since_asking = remedies(order, claim.first_asked_at, request.dealt_with_by)
        given = [remedy for remedy in since_asking if remedy not in explained]
        explained.update(given)
        return outcome_from_records(claim.intent, order, given)
