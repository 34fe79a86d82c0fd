"""Decides when an action has earned, or lost, the right to go ahead without a click.

Only the owner ever loosens oversight; the record alone can tighten it.
"""

from typing import Literal, Self

from refundry.contracts.base import Record
from refundry.contracts.codes import Action, ClickAction, Mode, State
from refundry.contracts.facts import Facts, Verdict
from refundry.rules.terms import Autonomy

Move = Literal["recommended", "accepted", "tightened"]


class TrackRecord(Record):
    """One action's record since its last change of mode."""

    mode: Mode
    # For each of the latest reviews, oldest first, whether the reviewer disagreed.
    edited: tuple[bool, ...] = ()
    approvals: int = 0
    clean_days: frozenset[str] = frozenset()
    recommended: bool = False

    def reviewed(self, terms: Autonomy, *, edited: bool) -> Self:
        """Returns the record with one more review in it."""
        latest = (*self.edited, edited)[-terms.approvals :]
        return self.model_copy(
            update={"edited": latest, "approvals": self.approvals + (not edited)}
        )

    def reconciled(self, terms: Autonomy, day: str) -> Self:
        """Returns the record with one more clean day in it.

        A day counts once, however often it is reconciled.
        """
        enough = len(self.clean_days) >= terms.clean_days
        return self if enough else self.model_copy(update={"clean_days": self.clean_days | {day}})

    def next_move(self, terms: Autonomy) -> Move | None:
        """Returns the change of oversight that the record now calls for, if any."""
        # Against the whole window, so that one edit among the first few reviews is not a rate.
        if sum(self.edited) > terms.most_edit_rate * terms.approvals:
            return "tightened" if self.mode is Mode.AUTO or self.recommended else None
        earned = self.approvals >= terms.approvals and len(self.clean_days) >= terms.clean_days
        return (
            "recommended" if earned and self.mode is Mode.APPROVE and not self.recommended else None
        )

    def after(self, move: Move) -> "TrackRecord":
        """Returns the record as it stands after a change of oversight."""
        if move == "recommended":
            return self.model_copy(update={"recommended": True})
        return TrackRecord(mode=Mode.AUTO if move == "accepted" else Mode.APPROVE)


def review_outcome(facts: Facts, verdict: Verdict) -> tuple[Action, bool] | None:
    """Returns the action that a click passed judgement on, and whether it disagreed.

    An exception is the reviewer's own decision, and says nothing about the rules' proposals.
    """
    review = facts.review
    shown = review.screen.proposal if review and review.screen else None
    if review is None or shown is None or shown.waivers or verdict.state is State.IN_REVIEW:
        return None
    if review.click.action is ClickAction.REJECT or verdict.proposal is None:
        return shown.action, True
    return shown.action, verdict.proposal.amount != shown.amount
