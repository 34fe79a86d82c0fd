"""Asks for all that is missing in one message, which also states what a yes would do."""

from collections.abc import Iterator

from refundry.contracts.codes import Action, ClaimReason, Intent, Reason, Rule
from refundry.contracts.facts import Proposal
from refundry.contracts.orders import LineKind
from refundry.notifier.speech import Speech

_PURPOSES = (Intent.REFUND, Intent.CANCEL_ORDER, Intent.CHANGE_ADDRESS)
_CLAIMS = (Rule.DAMAGED, Rule.RETURNED, Rule.SERVICE_FAILED)


class Asking(Speech):
    def question(self) -> Iterator[str]:
        say, claim, asked = self.say, self.facts.claim, self.notice.reasons
        proposal = self.notice.verdict.proposal if self.notice.verdict else None
        if Reason.CONFIRM_IDENTITY in asked:
            yield say("ask_identity")
        elif Reason.AWAITING_RETURN in asked and Reason.AWAITING_RETURN in claim.asked_for:
            yield say("return_not_received", order=self.order)
        elif Reason.AWAITING_RETURN in asked:
            yield from (
                say("return_opened", order=self.order),
                self._fee(),
                say("return_instructions"),
            )
        elif proposal and Reason.ITEMS_MISSING not in asked:
            yield self._offer(proposal)
            yield self._fee() if proposal.action is Action.OPEN_RETURN else ""
            yield say("ask_photo") if Reason.PHOTO_MISSING in asked else ""
            yield say("say_yes_or_no" if Reason.OFFER_MADE in asked else "say_yes")
        else:
            yield say(f"need_{claim.intent if claim.intent in _PURPOSES else 'other'}")
            yield from self._missing()

    def _missing(self) -> Iterator[str]:
        say, claim, asked = self.say, self.facts.claim, self.notice.reasons
        if Reason.ORDER_MISSING in asked:
            listed = [
                say("recent_order", place=place, order=order.id, date=order.at, amount=order.total)
                for place, order in enumerate(self.facts.recent_orders, start=1)
            ]
            yield "\n".join([say("ask_recent_order" if listed else "ask_order"), *listed])
        if Reason.ADDRESS_MISSING in asked:
            yield say("ask_address")
        if Reason.REASON_MISSING in asked:
            choices = [say(f"reason_{rule}") for rule in _CLAIMS if rule in self.notice.windows]
            yield "\n".join([say("ask_reason"), *choices, say("reason_other")])
        if Reason.ITEMS_MISSING in asked:
            yield "\n".join([say("ask_items"), *self._choices()])
        may_be_damage = claim.intent is Intent.REFUND and claim.reason in (
            None,
            ClaimReason.DAMAGED,
        )
        if Reason.PHOTO_MISSING in asked:
            yield say("ask_photo")
        elif may_be_damage and Rule.DAMAGED in self.notice.windows and not claim.photo:
            yield say("photo_may_help")

    def _fee(self) -> str:
        fee = self.notice.return_fee
        return self.say("return_fee", amount=fee) if fee else ""

    def _choices(self) -> Iterator[str]:
        assert self.facts.order is not None
        assert self.notice.verdict is not None
        lines = {line.id: line for line in self.facts.order.lines_of(LineKind.GOODS)}
        for place, units in enumerate(self.notice.verdict.choices, start=1):
            line = lines[units.line_id]
            price = line.worth(units.count, after=line.quantity - units.count)
            yield f"{place}. {self.name_of(units)}, {self.say.show(price)}"

    def _offer(self, proposal: Proposal) -> str:
        say, deed = self.say, proposal.deed
        parts = [
            say(
                f"can_{proposal.action}",
                order=self.order,
                amount=proposal.amount,
                date=deed.expires_at if deed else None,
                address=f"`{self.notice.particulars.address}`",
            )
        ]
        if proposal.proof.paid:
            parts += [*[say("then_refund")] * bool(deed), self.shares(proposal.proof.paid)]
        if proposal.action is Action.OPEN_RETURN or (
            proposal.lines and self.notice.particulars.line_names
        ):
            parts += [say("for_items")] * (proposal.action is not Action.OPEN_RETURN)
            parts += [f"- {self.name_of(units)}" for units in proposal.lines]
        return "\n".join(parts)
