"""Finds how a Zendesk object differs from the desired one. What a shop has added is no drift."""

import json

from refundry.admin.zendesk.desired_state import DesiredObject
from refundry.connectors.zendesk.configuration import Json


def corrections(desired: DesiredObject, found: Json) -> Json:
    """Returns each member that has drifted, with the value that corrects it."""
    changes: Json = {}
    for key, value in desired.kept.items():
        there = found.get(key)
        if key == "custom_field_options":
            # An option that an update leaves out is wiped from every ticket.
            options = [_as_written(option) for option in there or ()]
            tags = {option["value"] for option in options}
            if missing := [option for option in value if option["value"] not in tags]:
                changes[key] = options + missing
        elif key == "ticket_field_ids":
            if absent := [id_ for id_ in value if id_ not in (there or ())]:
                changes[key] = [*(there or ()), *absent]
        elif _normalized(key, there) != _normalized(key, value):
            changes[key] = value
    return changes


def _as_written(option: Json) -> Json:
    """Returns a dropdown's option in the form in which to write it back.

    `name` is read translated. Written back, it would replace the shop's placeholder.
    """
    kept = {key: option[key] for key in ("id", "value", "default") if key in option}
    return kept | {"name": option.get("raw_name") or option["name"]}


def _normalized(key: str, value: object) -> object:
    """Returns a value in a form that can be compared.

    Zendesk may reorder a rule's clauses, and give its numbers as text or the reverse.
    """
    if key == "conditions" and isinstance(value, dict):
        return [_normalized("actions", value.get(side) or []) for side in ("all", "any")]
    if key == "actions" and isinstance(value, list):
        return {(c["field"], c.get("operator"), _words(c.get("value"))) for c in value}
    return value


def _words(value: object) -> object:
    if isinstance(value, list):
        return json.dumps(["".join(str(part).split()) for part in value])
    return frozenset(str(value).split())
