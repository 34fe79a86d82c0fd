"""Reads a shop's messages by that shop's order pattern, listed words and help articles."""

from collections.abc import Awaitable, Callable, Mapping, Sequence

from refundry.contracts.order_numbers import OrderNumbers
from refundry.contracts.tickets import Message, Reading
from refundry.runtime.config.articles import Passage
from refundry.understanding.domain.concerns import ListedWords
from refundry.understanding.domain.passage_index import PassageIndex
from refundry.understanding.domain.prediction import Model, Prediction
from refundry.understanding.domain.reader import PartialReading
from refundry.understanding.local.reading_thread import on_reading_thread


class ShopReader:
    """Turns one shop's messages into readings."""

    def __init__(
        self,
        model: Model | None,
        order_pattern: str,
        escalating: Sequence[str] = (),
        passages: Mapping[str, Passage] | None = None,
    ) -> None:
        self.model, self.numbers = model, OrderNumbers(order_pattern)
        self._escalating, self._passages = ListedWords(escalating), PassageIndex(passages or {})

    async def read(
        self,
        message: Message,
        *,
        opens_form: bool = False,
        may_call: Callable[[], Awaitable[bool]] | None = None,
    ) -> Reading:
        """Returns the reading of one message.

        `may_call` is asked before the model is. If it says no, the patterns read alone.
        """
        draft = await on_reading_thread(self.draft, message, opens_form=opens_form)
        if self.model and draft.is_prose and (may_call is None or await may_call()):
            return await on_reading_thread(
                self._by_model, draft, await self.model.predict(draft.prose)
            )
        return await on_reading_thread(self.by_pattern, draft)

    def draft(self, message: Message, *, opens_form: bool = False) -> PartialReading:
        return PartialReading(
            message, self.numbers, opens_form=opens_form, escalating=self._escalating
        )

    def by_pattern(self, draft: PartialReading) -> Reading:
        return self._with_passage(draft, draft.by_pattern())

    def _by_model(self, draft: PartialReading, prediction: Prediction | None) -> Reading:
        return self._with_passage(draft, draft.by_model(prediction))

    def _with_passage(self, draft: PartialReading, reading: Reading) -> Reading:
        return reading.model_copy(update={"passage": self._passages.passage_for(draft.prose.text)})
