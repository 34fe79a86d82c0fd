"""Judges the shop's own triggers, fields and forms, where Refundry depends on them. No I/O."""

from collections.abc import Iterator

from refundry.admin.doctor.findings import CheckFailed, Status, some_of
from refundry.admin.zendesk import desired_state
from refundry.admin.zendesk.snapshot import AccountSnapshot
from refundry.connectors.zendesk.configuration import Json

_STATUSES = ("new", "open", "pending", "hold", "solved", "closed")
_STATUSES_OF_REPLIES = ("open", "pending", "solved")
_REQUESTER = ("requester_id", "requester_and_ccs")
# Every ticket that Refundry solves has these.
_ALWAYS_FILLED = ("subject", "description", "status", "custom_status", "assignee", "group")


def check_reply_trigger(snapshot: AccountSnapshot, brand: int, own_user: int, bad: Status) -> str:
    """Looks for a trigger that mails a public comment of ours, in each status that we leave."""
    triggers = [t for t in snapshot.objects["trigger"] if t["active"] and _mails_requester(t)]
    mend = 'Switch on Zendesk\'s "Notify requester and CCs of comment update", for this brand too.'
    titles = []
    for status in _STATUSES_OF_REPLIES:
        reply = {
            "update_type": {"Change"},
            "role": {"agent", str(own_user)},
            "brand_id": {str(brand)},
            "comment_is_public": {"true", "not_relevant", "requester_can_see_comment"},
            "ticket_is_public": {"public"},
            "status": {status},
        }
        fires = {trigger["title"]: _fires(trigger, reply) for trigger in triggers}
        if certain := [title for title, does in fires.items() if does]:
            titles.append(certain[0])
        elif maybe := [title for title, does in fires.items() if does is None]:
            detail = f'"{maybe[0]}" mails replies only under conditions that cannot be judged here'
            raise CheckFailed(detail, "See that a reply from Refundry's user meets them.", "warn")
        else:
            raise CheckFailed(f"no trigger mails a reply that leaves a ticket {status}", mend, bad)
    return some_of([f'"{title}" mails them' for title in dict.fromkeys(titles)])


def _mails_requester(trigger: Json) -> bool:
    return any(
        action["field"] == "notification_user" and action["value"][0] in _REQUESTER
        for action in trigger["actions"]
    )


def _fires(trigger: Json, reply: dict[str, set[str]]) -> bool | None:
    """Says whether a trigger runs for a reply, or None if that depends on something else."""
    every, some = (
        {_holds(condition, reply) for condition in trigger["conditions"].get(side) or ()}
        for side in ("all", "any")
    )
    every.add(True if not some or True in some else None if None in some else False)
    return False if False in every else None if None in every else True


def _holds(condition: Json, reply: dict[str, set[str]]) -> bool | None:
    field, operator = condition["field"], condition.get("operator") or "is"
    value = str(condition.get("value"))
    if (field, value) == ("requester_id", "current_user"):
        return operator == "is_not"
    if field not in reply:
        return None
    matches = value.lower() in {one.lower() for one in reply[field]}
    # `value` is "changed to". A ticket is open when we come to it, so that holds if it is equal.
    if operator in ("is", "value", "is_not", "not_value"):
        return matches == (operator in ("is", "value"))
    if field == "status" and value in _STATUSES and operator in ("less_than", "greater_than"):
        ours, theirs = _STATUSES.index(min(reply[field])), _STATUSES.index(value)
        return ours < theirs if operator == "less_than" else ours > theirs
    return None


def check_required_fields(snapshot: AccountSnapshot) -> str:
    """Looks for fields that must be filled in to solve a ticket, which Refundry cannot do."""
    if found := list(_required_to_solve(snapshot)):
        detail = f"a finished case goes to the review group while one is empty: {some_of(found)}"
        mend = "Fill it in with a trigger, or do not require it to solve a ticket."
        raise CheckFailed(detail, mend, "warn")
    return "no form requires a field to solve a ticket"


def _required_to_solve(snapshot: AccountSnapshot) -> Iterator[str]:
    for form in (form for form in snapshot.objects["ticket_form"] if form["active"]):
        conditional = {
            child["id"]
            for condition in form.get("agent_conditions") or ()
            for child in condition.get("child_fields") or ()
            if child.get("is_required")
        }
        for field in _fields_on(snapshot, form):
            is_required = field.get("required") or field["id"] in conditional
            if is_required and field["type"] not in _ALWAYS_FILLED:
                yield f'"{field["title"]}" on the form "{form["name"]}"'


def check_public_forms(snapshot: AccountSnapshot, refund_forms: set[int]) -> str:
    """Looks for the refund form's questions on the shop's other public forms."""
    ours = {field.name for field in desired_state.FIELDS.values()}
    showing = [
        f'"{form["name"]}"'
        for form in snapshot.objects["ticket_form"]
        if form["active"] and form.get("end_user_visible")
        if not (form["id"] in refund_forms or desired_state.is_a_deployments(form["name"]))
        if any(
            f["title"] in ours and f.get("visible_in_portal") for f in _fields_on(snapshot, form)
        )
    ]
    if showing:
        mend = "Take Refundry's fields off it in Admin Center, unless you put them there."
        raise CheckFailed(f"customers see Refundry's fields on {some_of(showing)}", mend, "warn")
    return "no other form shows customers a field of Refundry's"


def _fields_on(snapshot: AccountSnapshot, form: Json) -> list[Json]:
    fields = snapshot.objects["ticket_field"]
    return [
        field for field in fields if field["active"] and field["id"] in form["ticket_field_ids"]
    ]
