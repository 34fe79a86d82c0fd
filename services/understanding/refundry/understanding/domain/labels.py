"""The labels that a reader can give a message. `local/examples/README.md` defines each."""

from enum import StrEnum, auto
from typing import Literal


class Label(StrEnum):
    """Something that a message says. Any number may apply."""

    TRACK_ORDER = auto()
    REFUND_STATUS = auto()
    REFUND = auto()
    RETURN = auto()
    RESHIP = auto()
    EXCHANGE = auto()
    CANCEL_ORDER = auto()
    CANCEL_ITEMS = auto()
    CHANGE_ADDRESS = auto()
    CREDIT = auto()
    REDO = auto()
    WAIVE_FEE = auto()
    HUMAN = auto()
    OTHER_REQUEST = auto()

    DAMAGED = auto()
    WRONG_ITEM = auto()
    MISSING_ITEM = auto()
    CHANGED_MIND = auto()
    NOT_ARRIVED = auto()
    DUPLICATE_CHARGE = auto()
    SENT_BACK = auto()
    SERVICE_FAILED = auto()

    INJURY = auto()
    LEGAL_THREAT = auto()
    FRAUD = auto()
    NOT_RECEIVED = auto()
    COMPLAINT = auto()
    PRICE_MATCH = auto()
    CONDITION = auto()

    WITHDRAW = auto()
    THANKS = auto()
    AUTOMATIC = auto()


class AnswerLabel(StrEnum):
    """What a message is as a reply to a proposal. Exactly one applies."""

    YES = auto()
    NO = auto()
    WITHDRAW = auto()
    UNSURE = auto()
    CONDITION = auto()
    QUESTION = auto()
    CORRECTION = auto()
    THANKS = auto()
    UNRELATED = auto()


Role = Literal["affected", "kept", "background", "unsure"]


def _between(first: Label, last: Label) -> frozenset[Label]:
    labels = list(Label)
    return frozenset(labels[labels.index(first) : labels.index(last) + 1])


WANTS = _between(Label.TRACK_ORDER, Label.WAIVE_FEE)
PROBLEMS = _between(Label.DAMAGED, Label.SERVICE_FAILED)
CONCERNS = _between(Label.INJURY, Label.CONDITION)
# What a yes can name, as in "yes, cancel it".
ACTIONS = (
    Label.REFUND,
    Label.CANCEL_ORDER,
    Label.RETURN,
    Label.RESHIP,
    Label.CHANGE_ADDRESS,
    Label.CREDIT,
)
# The local reader's answers have no labels for the last two, so only keywords find them.
NAMED_BY_A_YES = (*ACTIONS, Label.EXCHANGE, Label.CANCEL_ITEMS)
