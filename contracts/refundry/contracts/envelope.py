"""Events are CloudEvents in structured JSON mode, with the shop as an extension attribute."""

from datetime import datetime
from typing import Any, ClassVar, Generic, Literal, TypeVar

from pydantic import AwareDatetime, Field

from refundry.contracts.base import Record, ShopId
from refundry.contracts.topics import Topic


class Payload(Record):
    """The `data` of one type of event. It knows its own id, so a repeat is the same event."""

    event_type: ClassVar[str]
    topic: ClassVar[Topic]

    @property
    def identity(self) -> str:
        """What tells this event from all others of its type and shop."""
        raise NotImplementedError

    @property
    def subject(self) -> str | None:
        """The case that it is about. None for an event about the whole shop."""
        return None

    def partition_key(self, shop: str) -> str:
        return self.subject or shop


class AboutCase(Payload):
    case_id: str

    @property
    def subject(self) -> str:
        return self.case_id


P = TypeVar("P", bound=Payload)


class Event(Record, Generic[P]):
    specversion: Literal["1.0"] = "1.0"
    id: str = Field(min_length=1, max_length=300)
    source: str
    type: str
    time: AwareDatetime
    subject: str | None = Field(default=None, exclude_if=lambda subject: subject is None)
    datacontenttype: Literal["application/json"] = "application/json"
    shop: ShopId
    data: P


def event_of(payload: type[P]) -> type[Event[P]]:
    return Event[payload]  # type: ignore[valid-type]


def wrap(data: P, *, shop: str, service: str, time: datetime) -> Event[P]:
    attributes: dict[str, Any] = {
        "id": f"{shop}/{data.event_type.split('.')[1]}/{data.identity}",
        "source": f"/refundry/{service}",
        "type": data.event_type,
        "subject": data.subject,
    }
    return event_of(type(data))(**attributes, time=time, shop=shop, data=data)
