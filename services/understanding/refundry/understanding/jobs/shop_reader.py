"""Reads a shop's messages by that shop's order pattern, listed words and help articles."""

from collections.abc import Awaitable, Callable, Mapping, Sequence

from refundry.contracts.order_numbers import OrderNumbers
from refundry.contracts.tickets import Message, Reading
from refundry.runtime.config.articles import Passage
from refundry.understanding.domain.concerns import ListedWords
from refundry.understanding.domain.guess import Guess, Model
from refundry.understanding.domain.library import Library
from refundry.understanding.domain.reader import Draft
from refundry.understanding.local.reading_thread import in_turn


class ShopReader:
    def __init__(
        self,
        model: Model | None,
        order_pattern: str,
        escalating: Sequence[str] = (),
        passages: Mapping[str, Passage] | None = None,
    ) -> None:
        self.model, self.numbers = model, OrderNumbers(order_pattern)
        self._escalating, self._library = ListedWords(escalating), Library(passages or {})

    async def read(
        self,
        message: Message,
        *,
        opens_form: bool = False,
        may_call: Callable[[], Awaitable[bool]] | None = None,
    ) -> Reading:
        """`may_call` is asked before the model is. If it says no, the patterns read alone."""
        draft = await in_turn(self.draft, message, opens_form=opens_form)
        if self.model and draft.is_prose and (may_call is None or await may_call()):
            return await in_turn(self._by_model, draft, await self.model.guess(draft.prose))
        return await in_turn(self.by_pattern, draft)

    def draft(self, message: Message, *, opens_form: bool = False) -> Draft:
        return Draft(message, self.numbers, opens_form=opens_form, escalating=self._escalating)

    def by_pattern(self, draft: Draft) -> Reading:
        return self._with_passage(draft, draft.by_pattern())

    def _by_model(self, draft: Draft, guess: Guess | None) -> Reading:
        return self._with_passage(draft, draft.by_model(guess))

    def _with_passage(self, draft: Draft, reading: Reading) -> Reading:
        return reading.model_copy(update={"passage": self._library.passage_for(draft.prose.text)})
