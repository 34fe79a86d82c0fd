"""Judges the conditions of triggers, automations and views. One that is not known is refused."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from operator import eq, gt, lt, ne
from typing import Any

from refundry.sandbox.simulators.zendesk.account import (
    Invalid,
    Json,
    SimulatedTicket,
    SimulatedUser,
)

_STATUSES = ("new", "open", "pending", "hold", "solved", "closed")
_SAME = {"is": eq, "is_not": ne}
_ORDERED = _SAME | {"less_than": lt, "greater_than": gt}
_IDS = ("brand_id", "ticket_form_id", "group_id", "assignee_id")
_OPERATORS: dict[str, dict[str, Callable[[Any, Any], object]]] = {
    **dict.fromkeys((*_IDS, "role", "update_type", "comment_is_public"), _SAME),
    **dict.fromkeys(("status", "NEW"), _ORDERED),
    "current_tags": {"includes": lambda a, b: a & b, "not_includes": lambda a, b: not a & b},
}
_ACTIONS = ("notification_", "group_id", "current_tags", "remove_tags", "custom_fields_")
_NARROWING = {"status", "type", "group_id", "assignee_id", "requester_id"}


@dataclass(frozen=True)
class RuleContext:
    """A ticket at a moment, and for a trigger, whoever has just changed it."""

    ticket: SimulatedTicket
    now: datetime
    author: SimulatedUser | None = None

    def meets(self, rule: Json) -> bool:
        every, some = (rule["conditions"].get(side) or () for side in ("all", "any"))
        holds = self._holds
        return rule["active"] and all(map(holds, every)) and (not some or any(map(holds, some)))

    def _holds(self, condition: Json) -> bool:
        field, value = condition["field"], str(condition["value"])
        return bool(_OPERATORS[field][condition["operator"]](*self._sides(field, value)))

    def _sides(self, field: str, value: str) -> tuple[object, object]:
        ticket = self.ticket
        match field:
            case "status":
                return _STATUSES.index(ticket.status), _STATUSES.index(value)
            case "NEW":
                age = self.now - datetime.fromisoformat(ticket.audits[0]["created_at"])
                return age // timedelta(hours=1), int(value)
            case "current_tags":
                return set(ticket.tags), set(value.split())
            case "update_type":
                return "Create" if len(ticket.audits) == 1 else "Change", value
            case "comment_is_public":
                events = ticket.audits[-1]["events"]
                return str(any(event.get("public") for event in events)).lower(), value
            case "role":
                assert self.author is not None
                role = "end_user" if self.author.role == "end-user" else "agent"
                return str(self.author.id) if value.isdigit() else role, value
        return str(ticket.properties[field] or ""), value


def conditions_offered(*, large_plan: bool) -> list[Json]:
    """Lists the conditions that a trigger may have. The smallest plan has no brands or forms."""
    withheld = {"NEW"} if large_plan else {"NEW", "brand_id", "ticket_form_id"}
    return [{"subject": field} for field in _OPERATORS if field not in withheld]


def changes_by(rule: Json, ticket: SimulatedTicket) -> Json:
    """Returns the changes that a rule's actions would make."""
    changes: Json = {}
    for action in rule["actions"]:
        field, value, tags = action["field"], action["value"], changes.get("tags", ticket.tags)
        if field == "group_id":
            changes["group_id"] = int(value)
        elif field == "current_tags":
            changes["tags"] = tags + value.split()
        elif field == "remove_tags":
            changes["tags"] = [tag for tag in tags if tag not in value.split()]
        elif field.startswith("custom_fields_"):
            set_to = {"id": int(field.removeprefix("custom_fields_")), "value": value}
            changes.setdefault("custom_fields", []).append(set_to)
    return changes


def require_valid(kind: str, rule: Json) -> None:
    """Raises `Invalid` for a rule that Zendesk would refuse."""
    conditions = rule.get("conditions", {})
    every, some = (conditions.get(side) or [] for side in ("all", "any"))
    for condition in every + some:
        field = condition["field"]
        misplaced = field in (("NEW",) if kind == "trigger" else ("role", "update_type"))
        if misplaced or condition["operator"] not in _OPERATORS.get(field, ()):
            raise Invalid("base", f"Invalid condition: {field} {condition['operator']}")
    for action in rule.get("actions", ()):
        if not action["field"].startswith(_ACTIONS):
            raise Invalid("base", f"Invalid action: {action['field']}")
    checked = {condition["field"] for condition in every}
    if kind in ("automation", "view") and checked.isdisjoint(_NARROWING):
        raise Invalid("base", "Must test for status, type, group, assignee or requester")
    if kind == "automation":
        if "NEW" not in checked:
            raise Invalid("base", "An automation needs a time-based condition")
        if not any(_nullifies(action, c) for action in rule["actions"] for c in every):
            raise Invalid("base", "An automation needs an action that nullifies a condition")


def _nullifies(action: Json, condition: Json) -> bool:
    excluded = condition["operator"] in ("not_includes", "is_not")
    named = str(action["value"]) in str(condition["value"]).split()
    return excluded and named and action["field"] == condition["field"]
