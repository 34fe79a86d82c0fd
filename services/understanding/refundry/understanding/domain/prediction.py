"""The one interface behind which the readers of prose differ."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from refundry.contracts.tickets import AskedQuestion
from refundry.understanding.domain.labels import AnswerLabel, Label, Role


@dataclass(frozen=True)
class Prose:
    """What a reader is given: the customer's new words, without greeting or signature."""

    text: str
    subject: str = ""
    # Of a long text, only those at its two ends.
    sentences: tuple[str, ...] = ()
    clauses: tuple[str, ...] = ()
    is_reply: bool = False
    asked: AskedQuestion | None = None


_PROBE_TEXT = "Please refund my order."
PROBE = Prose(_PROBE_TEXT, sentences=(_PROBE_TEXT,), clauses=(_PROBE_TEXT,))


@dataclass(frozen=True)
class Extracted:
    """What a model says that the text holds. None of it has been checked."""

    order_number: str | None = None
    amount: str | None = None
    address: str | None = None


@dataclass(frozen=True)
class Prediction:
    """What a reader made of some prose."""

    # From 0 to 1. A label that is left out scores 0.
    scores: Mapping[Label, float] = field(default_factory=dict)
    # None if the reader is not sure.
    answer: AnswerLabel | None = None
    # The actions that a yes names.
    named: frozenset[Label] = frozenset()
    # One for each of the prose's clauses.
    roles: tuple[Role, ...] = ()
    # Whether some sentence asks a question that is none of the requests.
    asks_question: bool = False
    # None from a reader that only classifies.
    extracted: Extracted | None = None

    def scoring(self, least: float) -> set[Label]:
        return {label for label, score in self.scores.items() if score >= least}


class Model(Protocol):
    async def predict(self, prose: Prose) -> Prediction | None:
        """Never raises: any failure is simply no answer."""

    async def fault(self) -> str | None:
        """Reads `PROBE`, and says what went wrong, if anything did."""
