"""Hands the request to a person."""

from refundry.contracts.codes import Reason, State
from refundry.rules.plans import ActionType, Effect

ACTION = ActionType(Effect.REMEDY, lambda *_: (State.IN_REVIEW, (Reason.UNSUPPORTED_REQUEST,)))
