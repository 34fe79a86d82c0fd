"""Reads one message: the form first, then a bare reply, and only then the prose."""

from dataclasses import dataclass

from refundry.connectors.zendesk.records import chosen
from refundry.contracts.codes import ClaimReason, Intent, Phrase, Remedy
from refundry.contracts.tickets import Form, FromRequester, Message, Reading
from refundry.contracts.typed_amount import TypedAmount
from refundry.understanding import phrases
from refundry.understanding.new_words import new_words, respell
from refundry.understanding.order_numbers import OrderNumbers

LEAST_CONFIDENCE = 0.80
_HANDLED_INTENTS = {Intent.REFUND}


@dataclass(frozen=True)
class Guess:
    """What a model made of some prose. Nothing in it has been checked."""

    intent: Intent
    reason: ClaimReason | None
    order_number: str | None
    confidence: float


class Draft:
    """A message read as far as it can be without a model."""

    def __init__(self, message: Message, numbers: OrderNumbers, *, opens_form: bool) -> None:
        self._numbers = numbers
        self.words = new_words(message.text or "")
        form = message.form or Form()
        in_field = numbers.alone(respell(form.order or ""))
        bare = numbers.alone(self.words)
        request = chosen(Intent, "request", form.request) if form.request else Intent.REFUND
        self._reading = Reading(
            **message.model_dump(include=set(FromRequester.model_fields)),
            read_by="form" if in_field else "bare_reply",
            unreadable=message.text is None,
            order=in_field or bare,
            intent=(request or Intent.OTHER) if opens_form else None,
            chosen_on_form=opens_form,
            reason=chosen(ClaimReason, "reason", form.reason) or phrases.reason_in(self.words),
            amount=TypedAmount.read(respell(form.amount)) if form.amount else None,
            remedy=chosen(Remedy, "remedy", form.remedy),
            phrase=phrases.phrase_in(self.words),
        )
        self._reason_on_form = bool(form.reason)
        plain = self._reading.phrase in (Phrase.YES, Phrase.NO, Phrase.THANKS)
        self.is_prose = bool(self.words) and not (in_field or bare or plain or message.automatic)

    def by_pattern(self) -> Reading:
        if not self.is_prose:
            return self._with(intent=self._intent(self._asks_for_refund()))
        found = self._numbers.within(self.words)
        return self._with(
            read_by="pattern",
            order=next(iter(found)) if len(found) == 1 else None,
            several_orders=len(found) > 1,
            intent=self._intent(self._asks_for_refund()),
        )

    def by_model(self, guess: Guess | None) -> Reading:
        """The model can only pick out what the pattern finds in the text by itself."""
        found = self._numbers.within(self.words)
        if guess is None or not LEAST_CONFIDENCE <= guess.confidence <= 1:
            # The request is not dropped for want of a model: the customer is asked for the number.
            intent = self._intent(self._asks_for_refund())
            return self._with(read_by="nobody", several_orders=len(found) > 1, intent=intent)
        handled = guess.intent in _HANDLED_INTENTS
        number = self._numbers.alone(guess.order_number or "")
        reason = self._reading.reason
        return self._with(
            read_by="model",
            order=number if handled and found == {number} else None,
            several_orders=len(found) > 1,
            intent=self._intent(guess.intent),
            reason=reason if self._reason_on_form or not handled else guess.reason or reason,
        )

    def _asks_for_refund(self) -> Intent | None:
        return Intent.REFUND if phrases.asks_for_refund(self.words) else None

    def _intent(self, inferred: Intent | None) -> Intent | None:
        return self._reading.intent or inferred

    def _with(self, **changes: object) -> Reading:
        return self._reading.model_copy(update=changes)
