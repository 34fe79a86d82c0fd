"""Runs a reader over a shop's own messages, and scores it where they come with the truth."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from pydantic import ValidationError

from refundry.contracts.base import Record
from refundry.contracts.cards import mask_card_numbers
from refundry.contracts.codes import Intent
from refundry.contracts.documents import BadInput, problems
from refundry.contracts.order_numbers import OrderNumbers
from refundry.contracts.tickets import AskedQuestion, Entry, Message, Reading
from refundry.intake.domain.audits import MAX_COMMENT_CHARACTERS
from refundry.understanding.domain.prediction import Model
from refundry.understanding.domain.reader import PartialReading


class SampleMessage(Record):
    """One line of input: a message, perhaps with its true intent and order numbers."""

    id: Any = None
    text: str
    subject: str | None = None
    # For a reply: the question that it answers, and who wrote it.
    asked: AskedQuestion | None = None
    author: str | None = None
    intent: Intent | None = None
    order_ids: list[str] | None = None


class SampleReading(Record):
    """One line of output: what the reader made of a message."""

    id: Any
    order: str | None
    intent: Intent | None
    confidence: float
    reading: Reading

    def shown(self, *, full: bool) -> str:
        """Returns one line of JSON. Of the reading it gives only the parts that are present."""
        line = self.model_dump(mode="json", exclude={"reading"})
        if full:
            line["reading"] = self.reading.model_dump(
                mode="json", exclude_defaults=True, exclude=set(Entry.model_fields)
            )
        return json.dumps(line, ensure_ascii=False, separators=(",", ":"))


def samples(lines: Iterable[str], source: str) -> Iterator[SampleMessage]:
    """Parses JSON Lines as messages. Raises BadInput, which names the line."""
    for number, line in enumerate(lines, start=1):
        try:
            if line.strip():
                yield SampleMessage.model_validate(json.loads(line))
        except ValidationError as error:
            raise BadInput(f"{source}: line {number}: {problems(error)[0]}") from None
        except (ValueError, RecursionError):
            raise BadInput(f"{source}: line {number}: not JSON; give one object a line") from None


async def read(sample: SampleMessage, numbers: OrderNumbers, model: Model | None) -> SampleReading:
    """Reads a sample as the service reads a plain e-mail. A plain phrase has confidence 1."""
    text = mask_card_numbers(sample.text.replace("\r\n", "\n").replace("\r", "\n"), numbers.is_one)
    message = Message.model_construct(
        position=2 if sample.asked else 1,
        audit_id=1,
        at=datetime.now(UTC),
        text=text[:MAX_COMMENT_CHARACTERS],
        subject=sample.subject,
        asked=sample.asked,
        author=sample.author,
    )
    draft, prediction = PartialReading(message, numbers, opens_form=False), None
    if model and draft.is_prose:
        reading = draft.by_model(prediction := await model.predict(draft.prose))
    else:
        reading = draft.by_pattern()
    intent = None if reading.automatic else reading.intent
    confidence = (
        max(prediction.scores.values(), default=0) if prediction else float(intent is not None)
    )
    return SampleReading(
        id=sample.id,
        order=reading.order,
        intent=intent,
        confidence=round(confidence, 3),
        reading=reading,
    )


@dataclass
class ReaderScore:
    """Counts a reader's right and wrong intents and order numbers."""

    # By what is true and what was read. `other` and no answer both count as reading nothing.
    intents: Counter[tuple[Intent, Intent]] = field(default_factory=Counter)
    numbers: Counter[str] = field(default_factory=Counter)

    def add(self, sample: SampleMessage, result: SampleReading) -> None:
        if sample.intent:
            self.intents[sample.intent, result.intent or Intent.OTHER] += 1
        if sample.order_ids is not None:
            truth, order = {n.upper() for n in sample.order_ids}, (result.order or "").upper()
            self.numbers["with one"] += len(truth) == 1
            self.numbers["right"] += truth == {order}
            self.numbers["wrong"] += bool(order) and order not in truth
            self.numbers["invented"] += order.lstrip("#") not in sample.text.upper()

    def precision_and_recall(self, *intents: Intent) -> tuple[float | None, float | None]:
        """Returns precision and recall over the intents named, or else over all but `other`."""
        counted = set(intents or Intent) - {Intent.OTHER}
        right = sum(self.intents[intent, intent] for intent in counted)
        said = sum(n for (_, seen), n in self.intents.items() if seen in counted)
        true = sum(n for (truth, _), n in self.intents.items() if truth in counted)
        return right / said if said else None, right / true if true else None

    def report(self) -> Iterator[str]:
        def line(name: str, *intents: Intent) -> str:
            shown = ["-" if x is None else f"{x:.3f}" for x in self.precision_and_recall(*intents)]
            true = sum(n for (truth, _), n in self.intents.items() if truth in intents)
            return f"{name:<16}{shown[0]:>9}{shown[1]:>8}{true:>10}"

        wanted = [intent for intent in Intent if intent is not Intent.OTHER]
        if self.intents:
            yield f"{'Intent':<16}{'Precision':>9}{'Recall':>8}{'Messages':>10}"
            yield from (line(intent, intent) for intent in wanted)
            yield line("all but other", *wanted)
            yield "Confusions (true -> read)"
            for (truth, seen), count in self.intents.most_common():
                if truth is not seen:
                    yield f"{count:>6}  {truth} -> {'nothing' if seen is Intent.OTHER else seen}"
        if self.numbers:
            n = self.numbers
            yield (
                f"Order numbers: {n['right']} of the {n['with one']} messages with exactly one "
                f"were read right. Another number was read in {n['wrong']}, and one that is not "
                f"in the text in {n['invented']}."
            )
