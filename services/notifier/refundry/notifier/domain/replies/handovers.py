"""Writes that a person has the case, in words that fit the reason."""

from collections.abc import Iterator

from refundry.contracts.codes import Intent, Reason
from refundry.contracts.payouts import PayoutStatus
from refundry.notifier.domain.replies.given import GivenWriter
from refundry.notifier.domain.replies.parts import RECORDED_FAULTS, ReplyWriter, sentences

# The first that applies is said.
_SYMPATHY = {
    Reason.INJURY: "sorry_injury",
    Reason.SUSPECTED_FRAUD: "sorry_fraud",
    Reason.NOT_RECEIVED: "sorry_not_arrived",
    Reason.PARCEL_LATE: "sorry_late",
    Reason.LEGAL_THREAT: "sorry_complaint",
    Reason.COMPLAINT: "sorry_complaint",
    Reason.PAYOUT_UNKNOWN: "sorry_delay",
    Reason.PAYOUT_OVERDUE: "sorry_delay",
}
_ABOUT_THE_VARIANT = {Reason.VARIANT_UNAVAILABLE, Reason.VARIANT_DEARER}
_NOT_BY_ITSELF = {Reason.UNSUPPORTED_REQUEST, *_ABOUT_THE_VARIANT}
_BY_HAND = {
    Intent.EXCHANGE: "person_for_exchange",
    Intent.CANCEL_ITEMS: "person_for_items",
    Intent.CANCEL_ORDER: "person_for_items",
    Intent.RESHIP: "person_for_replacement",
}


class HandOverWriter(ReplyWriter):
    """Writes the reply that tells the customer that a person has their case."""

    def paragraphs(self) -> Iterator[str]:
        say, claim = self.say, self.claim
        if claim.wish is Reason.REQUEST_WITHDRAWN:
            yield self.sympathy()
            yield sentences(self.withdrawn(), say("person_checks"))
            return
        opening = self.sympathy() or self._apology()
        yield opening
        reasons, order = set(self.notice.reasons), self.own_order
        if reasons & _NOT_BY_ITSELF and claim.intent in _BY_HAND:
            yield sentences(self._about_variant() if order else "", say(_BY_HAND[claim.intent]))
        elif order and Reason.ALREADY_REPLACED in reasons:
            yield say("already_replaced", order=self.order)
            yield GivenWriter(self.notice, say).paragraph(order)
            yield say("with_a_person")
        else:
            yield say("with_a_person" if opening else "handed_over")

    def _about_variant(self) -> str:
        """Says what stands in the way of the variant that they chose, if they chose one."""
        found = (reason for reason in self.notice.reasons if reason in _ABOUT_THE_VARIANT)
        return next(map(self.say, found), "") if self.claim.variant else ""

    def sympathy(self) -> str:
        reasons = {*self.notice.reasons, *self.claim.concerns}
        return next((self.say(key) for why, key in _SYMPATHY.items() if why in reasons), "")

    def withdrawn(self) -> str:
        """Confirms that the request is withdrawn.

        It adds that nothing was changed only if nothing has been, or may yet be.
        """
        payout, undone = self.facts.payout, (PayoutStatus.FAILED, PayoutStatus.VOIDED)
        untouched = payout is None or (
            payout.status in undone and all(step.status in undone for step in payout.steps)
        )
        return sentences(self.say("withdrawn"), self.say("nothing_changed") if untouched else "")

    def _apology(self) -> str:
        claim = self.claim
        if set(self.notice.reasons[:1]) & set(claim.asked_for):
            return self.say("sorry_unsettled")
        if self.facts.payout:
            return ""
        # What the records show is not for a stranger to learn, even from an apology.
        if self.own_order and self.notice.rule in RECORDED_FAULTS and not claim.questions:
            return self.apology(self.notice.rule)
        return self.first_apology()
