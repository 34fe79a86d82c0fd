"""Formats scores as lines of text or as one JSON object, and outcomes in words."""

from collections.abc import Iterator
from typing import Any

from refundry.admin.evaluation.cases import KnownOutcome
from refundry.admin.evaluation.scoring import SCORES, Scores, decision_in
from refundry.contracts.codes import State
from refundry.contracts.facts import Verdict


def scores_text(scores: Scores) -> Iterator[str]:
    for failure in scores.failures:
        yield f"{failure.place}: {_printable(failure.case.name)}"
        yield f"  wrong: {', '.join(failure.wrong)}"
        yield f"  known: {known_text(failure.case.known)}; help {failure.case.known.help}"
        yield f"  found: {found_text(failure.verdict)}"
        yield ""
    for name, title in SCORES.items():
        yield f"{title:<31}{share_text(scores.right[name], scores.scored[name])}"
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
                "known": known_text(failure.case.known),
                "found": found_text(failure.verdict),
            }
            for failure in scores.failures
        ],
    }


def share_text(part: int, whole: int) -> str:
    # Rounded down, so that 100% means all.
    return f"{part:,} of {whole:,} ({part * 100 // whole}%)" if whole else "nothing to go by"


def known_text(known: KnownOutcome) -> str:
    rule = known.rule and f"under {'no rule' if known.rule == 'none' else known.rule}"
    reasons = known.reasons and f"({', '.join(known.reasons)})"
    return _sentence(known.action or known.decision, known.amount, rule, reasons)


def found_text(verdict: Verdict) -> str:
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
