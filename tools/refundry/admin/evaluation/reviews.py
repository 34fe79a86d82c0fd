"""Makes a case of each approval, edit and rejection by a person."""

from collections.abc import Iterator

from refundry.admin.evaluation.anonymous import anonymize
from refundry.admin.evaluation.cases import KnownCase, KnownOutcome
from refundry.audit.records import Records
from refundry.contracts.base import digest
from refundry.contracts.codes import Reason, State
from refundry.contracts.decisions import CaseMoved


def reviewed_cases(records: Records, shop: str | None = None) -> Iterator[KnownCase]:
    """Yields an anonymous case for each review in the records."""
    for _, event in records.events("Looking for reviews", CaseMoved):
        moved: CaseMoved = event.data
        if shop in (None, event.shop) and (found := _what_the_reviewer_did(moved)):
            did, known = found
            yield KnownCase(
                # The same each time, and of no use to anyone who does not hold the record.
                name=f"{did} {digest([event.id, moved.facts_fingerprint])[:12]}",
                shop=event.shop,
                known=known,
                facts=anonymize(moved.facts),
            )


def _what_the_reviewer_did(moved: CaseMoved) -> tuple[str, KnownOutcome] | None:
    """Returns the kind of review and its outcome.

    Returns None for a click that was refused, or that found the facts changed.
    """
    review, verdict = moved.facts.review, moved.verdict
    if review is None or verdict is None or verdict.state is State.IN_REVIEW:
        return None
    if Reason.REVIEWER_REJECTED in verdict.reasons:
        return "rejection", KnownOutcome(decision="decline", help="allowed")
    granted, shown = verdict.proposal, review.screen.proposal if review.screen else None
    assert granted is not None
    assert shown is not None
    return "approval" if granted.amount == shown.amount else "edit", KnownOutcome(
        decision="grant",
        # What was set aside, no policy may set aside by itself. A mere limit, one may raise.
        help="required" if granted.waivers else "allowed",
        action=granted.action,
        amount=granted.amount,
        # A rule is known to be right only where the person had to waive nothing.
        rule=None if granted.waivers else granted.rule or "none",
    )
