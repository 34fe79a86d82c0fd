"""Reads one message: the form first, then a bare reply, and only then the prose."""

from typing import Any

from refundry.connectors.zendesk.records import chosen
from refundry.contracts.codes import ClaimReason, Intent, Phrase, Remedy
from refundry.contracts.order_numbers import OrderNumbers
from refundry.contracts.particulars import Mention, word_digests
from refundry.contracts.tickets import Form, FromRequester, Message, Reading
from refundry.contracts.typed_amount import TypedAmount
from refundry.understanding import addresses, items, phrases, requests
from refundry.understanding.guess import Guess
from refundry.understanding.new_words import new_words, respell
from refundry.understanding.vocabulary import flat

_HANDLED_INTENTS = set(Intent) - {Intent.HUMAN, Intent.OTHER}


class Draft:
    """A message read as far as it can be without a model."""

    def __init__(self, message: Message, numbers: OrderNumbers, *, opens_form: bool) -> None:
        self._numbers = numbers
        self._subject = respell(message.subject or "")
        self.words = words = new_words(message.text or "")
        form = Form(**{name: respell(value) for name, value in message.form or () if value})
        in_field = numbers.alone(form.order or "")
        picks = () if opens_form else items.picks_in(words)
        bare = None if picks else numbers.alone(phrases.without_courtesies(words))
        self._on_form = _form_choices(form, opens_form=opens_form)
        phrase = phrases.phrase_in(words)
        automatic = message.automatic or (
            not opens_form and phrases.is_auto_reply(self._subject, words)
        )
        intent = requests.intent_in(words) or (
            None if opens_form else requests.intent_in(self._subject)
        )
        self._reading = Reading(
            **message.model_dump(include=set(FromRequester.model_fields))
            | {"automatic": automatic},
            read_by="form" if in_field else "bare_reply",
            unreadable=message.text is None,
            order=in_field or bare,
            intent=intent or (Intent.HUMAN if phrase is Phrase.PERSON else None),
            chosen_on_form=opens_form,
            reason=requests.reason_in(words),
            # Beside a completed form, a figure in the text is not taken for the amount.
            amount=None if in_field else requests.amount_in(words),
            remedy=requests.remedy_in(words),
            phrase=phrase,
            wants_cash=requests.wants_cash(words),
            objects=phrases.objects(words),
            asks_status=intent is Intent.REFUND_STATUS,
            picks=picks,
            mentions=() if phrase or picks or bare else items.mentions_in(words),
            address=addresses.address_in(words),
        )
        plain = picks or phrase in (Phrase.YES, Phrase.NO, Phrase.THANKS)
        self.is_prose = bool(words or self._subject) and not (
            in_field or bare or plain or automatic
        )

    @property
    def prose(self) -> str:
        return f"{self._subject}\n\n{self.words}".strip()

    def by_pattern(self) -> Reading:
        if not self.is_prose:
            return self._with()
        found = self._numbers.within(self.prose)
        order = next(iter(found)) if len(found) == 1 else None
        return self._with(read_by="pattern", order=order, several_orders=len(found) > 1)

    def by_model(self, guess: Guess | None) -> Reading:
        """The model can only pick out what is in the text, and never overrules the form."""
        by_pattern = self.by_pattern()
        if guess is None or (guess.extracts and not guess.is_sure):
            # The request is not dropped for want of a model: the customer is asked for the number.
            return by_pattern.model_copy(update={"read_by": "nobody", "order": None})
        if not guess.extracts and requests.asks_in_another_language(self.prose):
            # The local model knows only English, and is sure that anything else is `other`.
            return by_pattern
        if not guess.is_sure:
            # A guess that is not sure still counts where the plain words say the same.
            agreed = by_pattern.intent in (guess.intent, self._on_form.get("intent"))
            return (
                by_pattern
                if agreed
                else by_pattern.model_copy(update={"intent": None, "wants_cash": False})
            )
        changes: dict[str, Any] = {
            "read_by": "model",
            "intent": guess.intent,
            "wants_cash": by_pattern.wants_cash and guess.intent in _HANDLED_INTENTS,
            "asks_status": guess.intent is Intent.REFUND_STATUS,
        }
        if guess.extracts:
            handled = guess.intent in _HANDLED_INTENTS
            agreed = handled and self._numbers.alone(guess.order_number or "") == by_pattern.order
            changes["order"] = by_pattern.order if agreed else None
            changes |= self._extracted(guess) if handled else {}
        return by_pattern.model_copy(update=changes | self._on_form)

    def _extracted(self, guess: Guess) -> dict[str, Any]:
        def is_quoted(part: str | None) -> bool:
            return bool(part and flat(part) in flat(self.words))

        named = [item for item in guess.items if is_quoted(item)]
        found = {
            "reason": guess.reason,
            "remedy": guess.remedy,
            "amount": requests.typed(guess.amount or "") if is_quoted(guess.amount) else None,
            "address": addresses.address_in(guess.address or "")
            if is_quoted(guess.address)
            else None,
            "mentions": tuple(Mention(words=word_digests(item)) for item in named),
        }
        new = {
            name: value
            for name, value in found.items()
            if value and value != getattr(self._reading, name)
        }
        return new | {"model_supplied": bool(new.keys() - self._on_form.keys())}

    def _with(self, **changes: object) -> Reading:
        return self._reading.model_copy(update=changes | self._on_form)


def _form_choices(form: Form, *, opens_form: bool) -> dict[str, Any]:
    request = chosen(Intent, "request", form.request) if form.request else Intent.REFUND
    remedy = chosen(Remedy, "remedy", form.remedy)
    choices = {
        "intent": (request or Intent.OTHER) if opens_form else None,
        "reason": chosen(ClaimReason, "reason", form.reason),
        "amount": TypedAmount.read(form.amount) if form.amount else None,
        "remedy": remedy,
        "remedy_on_form": remedy is not None,
        "mentions": items.mentions_on_form(form.items or ""),
        "address": addresses.address_on_form(form),
    }
    return {name: value for name, value in choices.items() if value}
