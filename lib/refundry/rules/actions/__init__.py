"""The actions that Refundry can take. Each module here is one, and registers itself as `ACTION`."""

from collections.abc import Mapping
from importlib import import_module

from refundry.contracts.codes import Action
from refundry.rules.plans import ActionType, Effect

# A code with no module of its name stops every program at its start.
ACTIONS: Mapping[Action, ActionType] = {
    action: import_module(f"{__name__}.{action}").ACTION for action in Action
}


def is_remedy(action: Action) -> bool:
    """Says whether an action makes the customer good, in cash, credit or goods."""
    return ACTIONS[action].effect is Effect.REMEDY
