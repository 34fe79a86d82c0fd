"""How a connector registers the actions that it supports. It supports no others."""

from collections.abc import Callable
from typing import TypeVar

from refundry.contracts.codes import Action

Method = TypeVar("Method", bound=Callable[..., object])


def supports(*actions: Action) -> Callable[[Method], Method]:
    """Registers a connector's method as all that these actions need of it.

    An action that changes the order is registered with `commerce.changes_order` instead.
    """

    def register(method: Method) -> Method:
        vars(method)["actions"] = actions
        return method

    return register


def methods_by_action(connector: type) -> dict[Action, Callable[..., object]]:
    """Returns the method that a connector's class has registered for each action."""
    methods = (getattr(connector, name, None) for name in dir(connector))
    return {action: m for m in methods if callable(m) for action in getattr(m, "actions", ())}


def actions_of(*connectors: type) -> frozenset[Action]:
    """Returns the actions that any of these classes has registered."""
    return frozenset(action for one in connectors for action in methods_by_action(one))
