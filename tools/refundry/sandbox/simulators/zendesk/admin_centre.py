"""What an administrator configures, its API, and what the triggers and automations then do."""

import json
import secrets
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Literal

from aiohttp import web

from refundry.sandbox.simulators.zendesk.account import (
    SYSTEM,
    Account,
    Invalid,
    Json,
    SimulatedTicket,
    SimulatedUser,
)
from refundry.sandbox.simulators.zendesk.business_rules import (
    RuleContext,
    changes_by,
    conditions_offered,
    require_valid,
)
from refundry.sandbox.simulators.zendesk.webhooks import ZendeskWebhookSender

# Each kind of object, and the member that names one.
_NAMED_BY = {
    **dict.fromkeys(("brand", "group", "ticket_form", "webhook"), "name"),
    **dict.fromkeys(("ticket_field", "trigger", "automation", "macro", "view"), "title"),
    "group_membership": "id",
}
_DEFAULT_TRIGGERS = {
    "Notify requester and CCs of comment update": (
        "requester_and_ccs",
        {"update_type": "Change", "comment_is_public": "true"},
    ),
    "Notify all agents of received request": ("all_agents", {"update_type": "Create"}),
}
_BY_RULE = {"channel": "rule", "source": {"from": {}, "to": {}, "rel": "automation"}}


class AdminCentre:
    """Holds an account's fields, forms, webhooks and rules, and serves their routes."""

    def __init__(self, account: Account, authorise: Callable[[web.Request], None]) -> None:
        self._account, self._authorise = account, authorise
        self.objects: dict[str, dict[str, Json]] = {kind: {} for kind in _NAMED_BY}
        self.senders: dict[str, ZendeskWebhookSender] = {}
        self.page_size = 100
        self.large_plan = True
        # Zendesk documents the first for Admin Center. What the API does is not known.
        self.new_fields_join: Literal["only_form", "default_form"] = "only_form"
        self.on_change: Callable[[], None] = lambda: None
        for system_field in ("subject", "description", "status", "group", "assignee"):
            self.save("ticket_field", {"type": system_field, "title": system_field.title()})

    def add_defaults(self) -> None:
        """Adds the form that a new account has, and two of its triggers."""
        fields = [field["id"] for field in self.objects["ticket_field"].values()]
        form = {"name": "Default Ticket Form", "end_user_visible": True, "ticket_field_ids": fields}
        self.save("ticket_form", form | {"id": self._account.default_form_id, "default": True})
        for title, (whom, conditions) in _DEFAULT_TRIGGERS.items():
            every = [{"field": f, "operator": "is", "value": v} for f, v in conditions.items()]
            mail = {"field": "notification_user", "value": [whom, "{{ticket.title}}", "News."]}
            self.save("trigger", {"title": title, "conditions": {"all": every}, "actions": [mail]})

    def is_on_screen(self, ticket: SimulatedTicket, field_id: int) -> bool:
        """Says whether an agent sees a field on a ticket. On an unlisted form, they see all."""
        form = self.objects["ticket_form"].get(str(ticket.properties["ticket_form_id"]))
        return form is None or field_id in form["ticket_field_ids"]

    def routes(self) -> list[web.RouteDef]:
        some = "/api/v2/{kind:" + "|".join(self.objects) + "}s"
        return [
            web.get(some, self._list),
            web.get("/api/v2/triggers/definitions", self._definitions),
            web.get("/api/v2/account/settings", self._account_settings),
            web.get("/api/v2/{kind:ticket_form}s/{id}", self._show),
            web.post(some, self._write),
            web.delete(some + "/{id}", self._delete),
            web.put(some + "/{id}", self._write),
            web.patch("/api/v2/{kind:webhook}s/{id}", self._write),
            web.get("/api/v2/webhooks/{id}/signing_secret", self._signing_secret),
            web.get("/api/v2/groups/{id:[0-9]+}/memberships", self._members),
        ]

    def named(self, kind: str, name: str) -> Json | None:
        found = self.objects[kind].values()
        return next((one for one in found if one.get(_NAMED_BY[kind]) == name), None)

    def save(self, kind: str, values: Json, before: Json | None = None) -> Json:
        id_ = secrets.token_hex(13).upper() if kind == "webhook" else self._account.new_id()
        one = (before or {"id": id_, "active": True}) | values
        if kind == "view":
            one["conditions"] = {side: one.pop(side, []) for side in ("all", "any")}
        self._require_valid(kind, one)
        self.objects[kind][str(one["id"])] = one
        if kind == "webhook" and not before:
            self.senders[one["id"]] = ZendeskWebhookSender()
        elif kind == "group_membership":
            self._account.users[one["user_id"]].groups += (one["group_id"],)
        elif kind == "ticket_field" and not before:
            forms = self.objects["ticket_form"].values()
            for form in forms:
                is_default = self.new_fields_join == "default_form" and form.get("default")
                if is_default or len(forms) == 1:
                    form["ticket_field_ids"] = [*form["ticket_field_ids"], one["id"]]
        self.on_change()
        return one

    def run_triggers(self, ticket: SimulatedTicket, author: SimulatedUser) -> None:
        """Runs the triggers, whose changes join the audit that set them off."""
        for trigger in self.objects["trigger"].values():
            if RuleContext(ticket, datetime.now(UTC), author).meets(trigger):
                self._account.apply_trigger(ticket, changes_by(trigger, ticket))
                for action in trigger["actions"]:
                    if action["field"] == "notification_webhook":
                        self._notify(ticket, *action["value"])
                    elif action["field"].startswith("notification_"):
                        source = {"from": {"title": trigger["title"]}, "rel": "trigger"}
                        mail = {"type": "Notification", "via": _BY_RULE | {"source": source}}
                        ticket.audits[-1]["events"].append({"id": self._account.new_id(), **mail})

    def run_automations(self, now: datetime) -> None:
        """Runs the automations, as Zendesk does once an hour."""
        for ticket in self._account.tickets.values():
            for automation in self.objects["automation"].values():
                if ticket.status != "closed" and RuleContext(ticket, now).meets(automation):
                    self._account.users[SYSTEM.id] = SYSTEM
                    changes = changes_by(automation, ticket)
                    self._account.change(ticket, SYSTEM, changes, via=_BY_RULE)

    def _notify(self, ticket: SimulatedTicket, webhook_id: str, template: str) -> None:
        webhook = self.objects["webhook"].get(webhook_id)
        if webhook and webhook["status"] == "active":
            sender = self.senders[webhook_id]
            sender.targets, sender.template = [webhook["endpoint"]], template
            sender.announce(ticket.id)

    def _require_valid(self, kind: str, one: Json) -> None:
        if not one.get(_NAMED_BY[kind]):
            raise Invalid(_NAMED_BY[kind], "cannot be blank")
        if not self.large_plan and (kind == "ticket_form" or '"brand_id"' in json.dumps(one)):
            raise Invalid("base", "Your plan does not include this")
        if kind in ("trigger", "automation", "macro", "view"):
            require_valid(kind, one)
        others = self.objects["ticket_field"].values()
        taken = {tag for field in others if field["id"] != one["id"] for tag in _tags_of(field)}
        if clashing := taken & _tags_of(one):
            raise Invalid("base", f"The tag {min(clashing)} is already used in a custom field")

    async def _list(self, request: web.Request) -> web.Response:
        kind = self._kind(request)
        return self._page(request, kind, list(self.objects[kind].values()))

    async def _members(self, request: web.Request) -> web.Response:
        self._authorise(request)
        group = int(request.match_info["id"])
        members = [user for user in self._account.users.values() if group in user.groups]
        saved = self.objects["group_membership"].values()
        ids = {one["user_id"]: one["id"] for one in saved if one["group_id"] == group}
        memberships = [
            {"id": ids.get(user.id, user.id + group), "user_id": user.id, "group_id": group}
            for user in members
        ]
        return self._page(request, "group_membership", memberships)

    def _page(self, request: web.Request, kind: str, found: list[Json]) -> web.Response:
        start = int(request.query.get("page[after]", 0))
        end = start + min(self.page_size, int(request.query.get("page[size]", 100)))
        meta = {"has_more": end < len(found), "after_cursor": str(end)}
        return web.json_response({f"{kind}s": found[start:end], "meta": meta})

    async def _write(self, request: web.Request) -> web.Response:
        kind = self._kind(request)
        before = None if request.method == "POST" else self._known(kind, request)
        try:
            one = self.save(kind, (await request.json())[kind], before)
        except Invalid as invalid:
            refusal = {"error": "RecordInvalid", "details": invalid.details}
            return web.json_response(refusal, status=422)
        if before and kind == "webhook":
            return web.Response(status=204)
        return web.json_response({kind: one}, status=200 if before else 201)

    async def _show(self, request: web.Request) -> web.Response:
        kind = self._kind(request)
        return web.json_response({kind: self._known(kind, request)})

    async def _delete(self, request: web.Request) -> web.Response:
        kind = self._kind(request)
        one = self._known(kind, request)
        if one.get("default"):
            return web.json_response({"error": "RecordInvalid"}, status=422)
        del self.objects[kind][str(one["id"])]
        if kind == "group_membership":
            user = self._account.users[one["user_id"]]
            user.groups = tuple(group for group in user.groups if group != one["group_id"])
        for ticket in self._account.tickets.values():
            ticket.fields.pop(one["id"], None)
            if ticket.properties.get(f"{kind}_id") == one["id"]:
                ticket.properties[f"{kind}_id"] = None
        return web.Response(status=204)

    async def _definitions(self, request: web.Request) -> web.Response:
        self._authorise(request)
        offered = conditions_offered(large_plan=self.large_plan)
        return web.json_response({"definitions": {"conditions_all": offered}})

    async def _account_settings(self, request: web.Request) -> web.Response:
        self._authorise(request)
        features = {"ticket_forms": self.large_plan}
        return web.json_response({"settings": {"active_features": features}})

    async def _signing_secret(self, request: web.Request) -> web.Response:
        self._authorise(request)
        secret = self.senders[self._known("webhook", request)["id"]].secret
        return web.json_response({"signing_secret": {"algorithm": "SHA256", "secret": secret}})

    def _kind(self, request: web.Request) -> str:
        self._authorise(request)
        return next(kind for kind in self.objects if kind == request.match_info["kind"])

    def _known(self, kind: str, request: web.Request) -> Json:
        if one := self.objects[kind].get(request.match_info["id"]):
            return one
        body = json.dumps({"error": "RecordNotFound"})
        raise web.HTTPNotFound(text=body, content_type="application/json")


def _tags_of(field: Json) -> set[str]:
    return {option["value"] for option in field.get("custom_field_options", ())}
