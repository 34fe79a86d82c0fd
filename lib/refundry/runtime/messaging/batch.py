"""Defines what a subscriber is given: new events of one type, and a transaction."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from pydantic_core.core_schema import CoreSchema, any_schema

from refundry.contracts.envelope import Event, Payload
from refundry.runtime.db.database import Transaction
from refundry.runtime.telemetry.tracing import span

P = TypeVar("P", bound=Payload)


class Batch:
    """Events of one type, checked, and for each shop in the order of their topic.

    If the commit fails, the subscriber is called again. So it must have no effect outside the
    transaction. Events of a type that it neither asks for nor ignores are dead-lettered.
    """

    def __init__(self, transaction: Transaction, events: Sequence[Event[Any]]) -> None:
        self.transaction, self._events = transaction, events
        self.is_handled = False

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> CoreSchema:
        """Lets FastStream describe a subscriber that takes a batch."""
        return any_schema()

    def of(self, kind: type[P]) -> Sequence[Event[P]]:
        """Returns the events if they are of this type, for a caller that handles them together."""
        is_wanted = type(self._events[0].data) is kind
        self.is_handled |= is_wanted
        return self._events if is_wanted else ()

    async def each(
        self, kind: type[P], handle: Callable[[Transaction, str, P], Awaitable[None]]
    ) -> None:
        """Calls `handle` with each event's shop and data, if the events are of this type."""
        for event in self.of(kind):
            with traced(event):
                await handle(self.transaction, event.shop, event.data)

    def ignore(self, *kinds: type[Payload]) -> None:
        """Passes over events that are on the topic for another reader."""
        self.is_handled |= type(self._events[0].data) in kinds


BatchHandler = Callable[[Batch], Awaitable[None]]


def traced(event: Event[Any]) -> AbstractContextManager[None]:
    """Continues an event's trace, for all that is published or queued in handling it."""
    return span(event.type, event.traceparent, event=event.id)
