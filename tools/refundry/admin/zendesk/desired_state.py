"""Everything that Refundry needs in a Zendesk account. No I/O."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from refundry.connectors.zendesk.configuration import Json, ObjectKind
from refundry.contracts.codes import (
    FORM_INTENTS,
    FORM_REASONS,
    Action,
    ClickAction,
    Mode,
    Remedy,
    ReviewReason,
    Rule,
    State,
)
from refundry.ports.helpdesk_records import TAG_PREFIX, option
from refundry.rules.terms import Policy

UNATTENDED_TAG = f"{TAG_PREFIX}unattended"
# Each says that somebody has the ticket. A dropdown's tags begin alike, and say nothing of that.
_OWNED_TAGS = " ".join([*(f"{TAG_PREFIX}{mark}" for mark in (*State, "shadow")), UNATTENDED_TAG])
_NOTE = "Made by `refundry zendesk setup`, which knows it by its name."
HIDDEN = {"visible_in_portal": False, "editable_in_portal": False}
_ABOUT_ITEMS = {
    *(Rule.DAMAGED, Rule.WRONG_ITEM, Rule.MISSING_ITEM, Rule.RETURNED),
    *(Action.EXCHANGE, Action.CANCEL_ITEMS),
}


@dataclass(frozen=True)
class DesiredObject:
    """An object that a Zendesk account should have, as setup creates and repairs it."""

    kind: ObjectKind
    name: str
    # What Refundry relies on, and so mends.
    kept: Json = field(default_factory=dict)
    # What the shop is free to change afterwards.
    initial: Json = field(default_factory=dict)


def _field(
    label: str, kind: str = "text", options: Iterable[tuple[str, str]] = (), *, asked: bool
) -> DesiredObject:
    choices = [
        {"name": code.replace("_", " ").capitalize(), "value": option(prefix, code)}
        for prefix, code in options
    ]
    kept = {
        "type": kind,
        "active": True,
        # In Zendesk, this means required to solve.
        "required": False,
        "visible_in_portal": asked,
        "editable_in_portal": asked,
    }
    return DesiredObject(
        "ticket_field",
        f"Refundry: {label}",
        kept | ({"custom_field_options": choices} if choices else {}),
        {"title_in_portal": label, "agent_description": _NOTE},
    )


def _dropdown(label: str, prefix: str, codes: Iterable[str], *, asked: bool) -> DesiredObject:
    return _field(label, "tagger", ((prefix, code) for code in codes), asked=asked)


# By their keys under `[zendesk.fields]`, in the order of the form.
FIELDS = {
    "order": _field("Order number", asked=True),
    "request": _dropdown("Request", "request", FORM_INTENTS, asked=True),
    "reason": _dropdown("Reason", "reason", FORM_REASONS, asked=True),
    "remedy": _dropdown("Preferred remedy", "remedy", Remedy, asked=True),
    "amount": _field("Amount, if not all", asked=True),
    "items": _field("Items, one a line", "textarea", asked=True),
    "variant": _field("Size or colour that you would like", asked=True),
    "address_line1": _field("New address", asked=True),
    "address_line2": _field("New address, second line", asked=True),
    "address_city": _field("City", asked=True),
    "address_region": _field("State or region", asked=True),
    "address_postcode": _field("Postcode", asked=True),
    "address_country": _field("Country", asked=True),
    "click_action": _dropdown("Review action", "action", ClickAction, asked=False),
    "click_amount": _field("Approved amount", asked=False),
    "click_reason": _dropdown("Review reason", "review", ReviewReason, asked=False),
    "rule": _field("Rule", asked=False),
    "evidence": _field("Evidence", asked=False),
    "outcome": _field("Outcome", asked=False),
}

_MACROS = {
    ClickAction.APPROVE: "Approve",
    ClickAction.APPROVE_AMOUNT: "Approve another amount",
    ClickAction.REJECT: "Reject",
    ClickAction.SUBMIT: "Submit evidence",
    ClickAction.ACCEPT: "Accept dispute",
}


def label_of(namespace: str, shop: str) -> str:
    """Returns the label that goes in the names of a shop's objects.

    Two deployments in one account must not take each other's objects for their own.
    """
    return shop if namespace == "refundry" else f"{namespace}/{shop}"


def is_a_deployments(name: str) -> bool:
    """Says whether a form or a webhook has a name that setup gives, in any deployment."""
    return name == "Refundry" or (name.startswith("Refundry (") and name.endswith(")"))


def is_live(policy: Policy) -> bool:
    """Says whether a shop has left shadow with any action."""
    return not set(policy.actions.values()) <= {Mode.SHADOW, Mode.OFF}


def webhook(namespace: str, endpoint: str | None) -> DesiredObject:
    kept = {
        "status": "active",
        "http_method": "POST",
        "request_format": "json",
        "subscriptions": ["conditional_ticket_events"],
    }
    name = "Refundry" if namespace == "refundry" else f"Refundry ({namespace})"
    address = {"endpoint": endpoint} if endpoint else {}
    return DesiredObject("webhook", name, kept | address, {"description": _NOTE})


def macros(click_field: int) -> Iterator[DesiredObject]:
    for click, title in _MACROS.items():
        actions = [_action(f"custom_fields_{click_field}", option("action", click))]
        kept = {"active": True, "actions": actions}
        yield DesiredObject("macro", f"Refundry::{title}", kept, {"description": _NOTE})


def review_group(label: str) -> DesiredObject:
    return DesiredObject("group", f"Refundry review ({label})", initial={"description": _NOTE})


def owner_group(label: str) -> DesiredObject:
    return DesiredObject("group", f"Refundry owners ({label})", initial={"description": _NOTE})


def form_name(label: str) -> str:
    return f"Refundry ({label})"


def empty_form(label: str, system: list[int]) -> DesiredObject:
    """Returns a shop's ticket form as it is first made: hidden, and with none of our fields."""
    initial = {"display_name": "Refunds and orders", "end_user_visible": False}
    kept = {"active": True, "ticket_field_ids": system}
    return DesiredObject("ticket_form", form_name(label), kept, initial)


def form(label: str, policy: Policy, fields: Mapping[str, int], system: list[int]) -> DesiredObject:
    """Returns a shop's ticket form, which asks only for what its policy can use."""
    needless = set()
    if policy.actions.keys().isdisjoint({Action.REDO, Action.CREDIT, Action.WAIVE_FEE}):
        needless.add("remedy")
    if _ABOUT_ITEMS.isdisjoint({*policy.rules, *policy.actions}):
        needless.add("items")
    if Action.EXCHANGE not in policy.actions:
        needless.add("variant")
    if Action.CHANGE_ADDRESS not in policy.actions:
        needless |= {name for name in fields if name.startswith("address_")}
    shown = [id_ for name, id_ in fields.items() if name not in needless]
    return empty_form(label, system + shown)


def triggers(label: str, brand: int, own_user: int, webhook_id: str) -> Iterator[DesiredObject]:
    """Yields the triggers that call the webhook and clear a follow-up's inherited tags."""
    # `role` is what Zendesk's screens call the current user. Without it, we would wake ourselves.
    by_others = [_when("brand_id", "is", brand), _when("role", "is_not", own_user)]
    created, changed = (_when("update_type", "is", how) for how in ("Create", "Change"))
    pointer = json.dumps({"ticket_id": "{{ticket.id}}"})
    tell = {"field": "notification_webhook", "value": [webhook_id, pointer]}
    yield _rule("trigger", f"tell intake ({label})", by_others, [created, changed], [tell])
    # A follow-up inherits the closed ticket's tags, and would pass the automation as attended to.
    inherited = [*by_others, created, _when("current_tags", "includes", _OWNED_TAGS)]
    forget = _action("remove_tags", _OWNED_TAGS)
    yield _rule("trigger", f"forget inherited tags ({label})", inherited, [], [forget])


def automation(label: str, form_id: int, group: int) -> DesiredObject:
    """Returns the automation that hands over a ticket which Refundry has left for an hour."""
    unattended = [
        _when("status", "less_than", "solved"),
        _when("ticket_form_id", "is", form_id),
        # Zendesk counts whole hours, so this holds from the first. `is` could miss its one run.
        _when("NEW", "greater_than", 0),
        _when("current_tags", "not_includes", _OWNED_TAGS),
    ]
    hand_over = [_action("group_id", group), _action("current_tags", UNATTENDED_TAG)]
    return _rule("automation", f"unattended for an hour ({label})", unattended, [], hand_over)


def view(label: str, group: int) -> DesiredObject:
    """Returns the view of a shop's tickets that wait for review."""
    waiting = [_when("status", "less_than", "solved"), _when("group_id", "is", group)]
    output = {
        "columns": ["status", "description", "requester", "created", "assignee"],
        "sort_by": "created",
        "sort_order": "asc",
    }
    kept = {"active": True, "conditions": {"all": waiting, "any": []}}
    return DesiredObject("view", f"Refundry: to review ({label})", kept, {"output": output})


def _rule(
    kind: ObjectKind, name: str, every: list[Json], some: list[Json], actions: list[Json]
) -> DesiredObject:
    kept = {"active": True, "conditions": {"all": every, "any": some}, "actions": actions}
    return DesiredObject(kind, f"Refundry: {name}", kept)


def _when(field: str, operator: str, value: object) -> Json:
    return {"field": field, "operator": operator, "value": str(value)}


def _action(field: str, value: object) -> Json:
    return {"field": field, "value": str(value)}
