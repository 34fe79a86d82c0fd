"""Formats scores and readiness as lines of text or as one JSON object."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from refundry.admin.evaluation.cases import KnownOutcome
from refundry.admin.evaluation.scoring import SCORES, Scores, decision_in
from refundry.contracts.codes import State
from refundry.contracts.facts import Verdict

if TYPE_CHECKING:
    from refundry.admin.evaluation.readiness import Readiness

_MOST_DISAGREEMENTS = 20


def scores_text(scores: Scores) -> Iterator[str]:
    for failure in scores.failures:
        yield f"{failure.place}: {_printable(failure.case.name)}"
        yield f"  wrong: {', '.join(failure.wrong)}"
        yield f"  known: {_known(failure.case.known)}; help {failure.case.known.help}"
        yield f"  found: {_found(failure.verdict)}"
        yield ""
    for name, title in SCORES.items():
        yield f"{title:<31}{_share(scores.right[name], scores.scored[name])}"
    yield f"{scores.cases - len(scores.failures):,} of {scores.cases:,} cases passed."


def scores_json(scores: Scores) -> dict[str, Any]:
    return {
        "cases": scores.cases,
        "scores": {n: {"right": scores.right[n], "of": scores.scored[n]} for n in SCORES},
        "failures": [
            {
                "place": failure.place,
                "name": failure.case.name,
                "wrong": failure.wrong,
                "known": _known(failure.case.known),
                "found": _found(failure.verdict),
            }
            for failure in scores.failures
        ],
    }


def readiness_text(readiness: "Readiness", left_out: Mapping[str, int]) -> Iterator[str]:
    yield f"{'Solved requests':<31}{readiness.requests:,}"
    yield f"{'Could have been automated':<31}{_share(readiness.automated, readiness.requests)}"
    yield f"{'Of those, as people did it':<31}{_share(readiness.agreed, readiness.compared)}"
    if readiness.blocked_by:
        yield f"\n{'What blocks the rest':<26}{'Requests':>9}{'By this alone':>15}"
    for reason, count in readiness.blocked_by.most_common():
        yield f"  {reason:<24}{count:>9,}{readiness.blocked_only_by[reason]:>15,}"
    if readiness.disagreements:
        yield "\nWhere Refundry would have acted alone, and differently"
    for case in readiness.disagreements[:_MOST_DISAGREEMENTS]:
        people, refundry = _known(case.known), _found(case.verdict)
        yield f"  Ticket {case.ticket_id}. People: {people}. Refundry: {refundry}."
    if (more := len(readiness.disagreements) - _MOST_DISAGREEMENTS) > 0:
        yield f"  And {more:,} more, which --json lists."
    if left_out:
        yield "\nLeft out: " + "; ".join(f"{n:,} {why}" for why, n in left_out.items()) + "."


def readiness_json(readiness: "Readiness", left_out: Mapping[str, int]) -> dict[str, Any]:
    return {
        "requests": readiness.requests,
        "automated": readiness.automated,
        "compared": readiness.compared,
        "agreed": readiness.agreed,
        "blocked_by": dict(readiness.blocked_by.most_common()),
        "blocked_only_by": dict(readiness.blocked_only_by.most_common()),
        "disagreements": [
            {"ticket_id": d.ticket_id, "people": _known(d.known), "refundry": _found(d.verdict)}
            for d in readiness.disagreements
        ],
        "left_out": dict(left_out),
    }


def _share(part: int, whole: int) -> str:
    # Rounded down, so that 100% means all.
    return f"{part:,} of {whole:,} ({part * 100 // whole}%)" if whole else "nothing to go by"


def _known(known: KnownOutcome) -> str:
    rule = known.rule and f"under {'no rule' if known.rule == 'none' else known.rule}"
    reasons = known.reasons and f"({', '.join(known.reasons)})"
    return _sentence(known.action or known.decision, known.amount, rule, reasons)


def _found(verdict: Verdict) -> str:
    decision, proposal = decision_in(verdict), verdict.proposal
    reasons = verdict.reasons and f"({', '.join(verdict.reasons)})"
    if decision != "grant" or proposal is None:
        return _sentence(decision, reasons)
    rule = f"under {proposal.rule or 'no rule'}"
    by = "for a person to approve" if verdict.state is State.IN_REVIEW else None
    return _sentence(proposal.action, proposal.amount, rule, by, reasons)


def _sentence(*parts: object) -> str:
    return " ".join(str(part) for part in parts if part)


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text)
