"""The seven states of a case, each with the data that only it can hold."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from refundry.contracts.base import Record
from refundry.contracts.codes import Reason, State
from refundry.contracts.facts import ConsentTerms, Option, ReviewSnapshot
from refundry.contracts.orders import Units
from refundry.contracts.snapshots import Awaiting, Deadline


class Question(Record):
    """What the customer was asked. `prompt` is the number of the transition that asked it."""

    prompt: int
    about: tuple[Reason, ...]
    offered: ConsentTerms | None
    key: str = ""
    # What the numbers in a numbered list stand for.
    lines: tuple[Units, ...] = ()
    orders: tuple[str, ...] = ()
    options: tuple[Option, ...] = ()


class CustomerDeadline(Deadline):
    """When to remind the customer, to close the case, or to check on a return."""

    awaiting: Literal[Awaiting.ANSWER, Awaiting.ANSWER_AFTER_REMINDER, Awaiting.GOODS]


class ReviewerDeadline(Deadline):
    """When to raise the case with the reviewers again."""

    awaiting: Literal[Awaiting.REVIEWER] = Awaiting.REVIEWER


class PayoutDeadline(Deadline):
    """When to order the payout again, or to hand the case over."""

    awaiting: Literal[Awaiting.OUTCOME, Awaiting.SETTLEMENT]


class _StrictRecord(Record):
    """A record that refuses fields which are not its own."""

    model_config = ConfigDict(extra="forbid")


class Undecided(_StrictRecord):
    """The rules have yet to be consulted, or the ticket holds no request of ours."""

    state: Literal[State.UNDECIDED] = State.UNDECIDED


class Waiting(_StrictRecord):
    """The customer owes an answer, or goods. A reply ends the deadline."""

    state: Literal[State.WAITING] = State.WAITING
    question: Question | None = None
    deadline: CustomerDeadline | None = None


class InReview(_StrictRecord):
    """A person must decide. While a new note is being prepared there is none to approve."""

    state: Literal[State.IN_REVIEW] = State.IN_REVIEW
    review: ReviewSnapshot | None = None
    deadline: ReviewerDeadline | None = None


class Executing(_StrictRecord):
    """The executor has been ordered to act. The deadline ends when the case is handed over."""

    state: Literal[State.EXECUTING] = State.EXECUTING
    deadline: PayoutDeadline | None = None


class Completed(_StrictRecord):
    """The request was carried out, or answered."""

    state: Literal[State.COMPLETED] = State.COMPLETED


class Rejected(_StrictRecord):
    """The request was declined."""

    state: Literal[State.REJECTED] = State.REJECTED


class Closed(_StrictRecord):
    """It ended without a result: timed out, taken over, unreachable, or only shadowed."""

    state: Literal[State.CLOSED] = State.CLOSED


Stage = Annotated[
    Undecided | Waiting | InReview | Executing | Completed | Rejected | Closed,
    Field(discriminator="state"),
]

# Each state as a case enters it: with no question, review note or deadline.
EMPTY_STAGES: dict[State, Stage] = {
    State.UNDECIDED: Undecided(),
    State.WAITING: Waiting(),
    State.IN_REVIEW: InReview(),
    State.EXECUTING: Executing(),
    State.COMPLETED: Completed(),
    State.REJECTED: Rejected(),
    State.CLOSED: Closed(),
}
