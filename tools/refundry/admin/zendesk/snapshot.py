"""Reads a Zendesk account's objects once, so that planning and applying see the same."""

from dataclasses import dataclass
from typing import Self, get_args

from refundry.admin.zendesk.desired_state import DesiredObject
from refundry.connectors.zendesk.configuration import (
    Json,
    ObjectKind,
    ZendeskConfiguration,
    name_key,
)
from refundry.contracts.documents import BadInput


@dataclass(frozen=True)
class AccountSnapshot:
    """The objects in a Zendesk account, by kind."""

    objects: dict[ObjectKind, list[Json]]

    @classmethod
    async def of(cls, zendesk: ZendeskConfiguration) -> Self:
        kinds = (kind for kind in get_args(ObjectKind) if kind != "group_membership")
        return cls({kind: list(filter(_counts, await zendesk.every(kind))) for kind in kinds})

    def with_id(self, kind: ObjectKind, id_: int | None) -> Json | None:
        return next((one for one in self.objects[kind] if one["id"] == id_), None)

    def named(self, desired: DesiredObject) -> Json | None:
        found = [one for one in self.objects[desired.kind] if name_of(desired, one) == desired.name]
        if len(found) > 1:
            raise BadInput(
                f'Zendesk has {len(found)} of the {noun(desired.kind)} "{desired.name}". '
                "Rename or delete all but one."
            )
        return found[0] if found else None


def name_of(desired: DesiredObject, found: Json) -> str:
    return str(found.get(name_key(desired.kind)))


def noun(kind: ObjectKind) -> str:
    """Returns the word for a kind of object, as messages use it."""
    return kind.removeprefix("ticket_").removeprefix("group_")


def _counts(one: Json) -> bool:
    """Returns whether an object is shared and not deleted.

    An administrator is also shown each agent's personal copy of a macro or view.
    """
    personal = (one.get("restriction") or {}).get("type") == "User"
    return not (personal or one.get("deleted") or one.get("is_deleted"))
