"""Zendesk's REST API over a simulated account."""

import base64
import json
import math
import secrets
import time
from collections import deque
from datetime import UTC, datetime, timedelta
from typing import Any, Self

from aiohttp import web

from refundry.sandbox.simulators.base import Simulator
from refundry.sandbox.simulators.zendesk.account import (
    Account,
    Invalid,
    Json,
    SimulatedTicket,
    SimulatedUser,
    stamp,
    via_channel,
)
from refundry.sandbox.simulators.zendesk.admin_centre import AdminCentre
from refundry.sandbox.simulators.zendesk.webhooks import ZendeskWebhookSender

_VIA_API = via_channel("api")


def _error(kind: type[web.HTTPError], error: str, **members: Any) -> web.HTTPError:
    return kind(text=json.dumps({"error": error, **members}), content_type="application/json")


def _page(request: web.Request, name: str, items: list[Json]) -> Json:
    start = int(request.query.get("page[after]", 0))
    end = start + min(100, int(request.query.get("page[size]", 100)))
    meta = {"has_more": end < len(items), "after_cursor": str(end)}
    return {name: items[start:end], "meta": meta}


class SimulatedZendesk(Simulator):
    """Serves the routes for tokens, tickets, users and uploads."""

    def __init__(self) -> None:
        super().__init__()
        self.webhooks = ZendeskWebhookSender()
        self.account = Account(self._trigger)
        self.refundry = self.account.user("refundry@help.example", "agent")
        self.admin = AdminCentre(self.account, self._authorise_administrator)
        self.client_secret, self.api_token = secrets.token_hex(16), secrets.token_hex(16)
        # Behaviour that Zendesk does not document, or that varies between accounts.
        self.side_loads = True
        self.tells_token_lifetime = True
        self.updates_per_minute: int | None = None
        self.throttled = 0
        self.token_is_an_administrators = True
        self.allowed_scopes = {"read", "write", "tickets:write"}
        self.export_page_size = 1000
        self.export_withholds = timedelta(minutes=1)
        # Where the page that people use is served, if it is.
        self.helpdesk_ui_url: str | None = None
        self._updates: deque[float] = deque()
        self.files: dict[int, bytes] = {}
        self._uploads: dict[str, Json] = {}
        self._scopes: dict[str, list[str]] = {}
        self.app.add_routes(
            [
                web.post("/oauth/tokens", self._grant),
                web.get("/api/v2/tickets", self._find),
                web.post("/api/v2/tickets", self._create),
                web.get("/api/v2/tickets/{id}", self._show),
                web.put("/api/v2/tickets/{id}", self._update),
                web.put("/api/v2/tickets/{id}/tags", self._add_tags),
                web.get("/api/v2/tickets/{id}/audits", self._audits),
                web.get("/api/v2/tickets/{id}/comments", self._comments),
                web.get("/api/v2/incremental/tickets/cursor", self._export),
                web.post("/api/v2/uploads", self._upload),
                web.get("/attachments/token/{id}/", self._download),
                web.get("/api/v2/oauth/tokens/current", self._current_token),
                web.get("/api/v2/users/me", self._me),
                web.get("/api/v2/users/search", self._search_users),
                web.get("/api/v2/users/{id}/tickets/requested", self._requested),
                web.get("/api/v2/users/{id}", self._user),
                web.get("/api/v2/users/{id}/group_memberships", self._memberships),
                *self.admin.routes(),
            ]
        )

    async def __aenter__(self) -> Self:
        # Last, so that pages which are served from this very address come before it.
        self.app.router.add_get("/agent/tickets/{id:[0-9]+}", self._open_for_an_agent)
        return await super().__aenter__()

    async def __aexit__(self, *details: object) -> None:
        for sender in (self.webhooks, *self.admin.senders.values()):
            await sender.close()
        await super().__aexit__(*details)

    def expire_tokens(self) -> None:
        self._scopes.clear()

    def _trigger(self, ticket: SimulatedTicket, author: SimulatedUser) -> None:
        """Runs the triggers. With no webhook set up, it announces every change but ours."""
        if self.admin.senders:
            self.admin.run_triggers(ticket, author)
        elif author is not self.refundry:
            self.webhooks.announce(ticket.id)

    async def _grant(self, request: web.Request) -> web.Response:
        asked = await request.json()
        if (asked["grant_type"], asked["client_secret"]) != (
            "client_credentials",
            self.client_secret,
        ):
            raise _error(web.HTTPUnauthorized, "invalid_client")
        token = secrets.token_hex(16)
        self._scopes[f"Bearer {token}"] = [
            scope for scope in asked["scope"].split() if scope in self.allowed_scopes
        ]
        lifetime = (
            {"expires_in": asked.get("expires_in", 1800)} if self.tells_token_lifetime else {}
        )
        return web.json_response({"access_token": token, "token_type": "bearer", **lifetime})

    def _authorise(self, request: web.Request, to_write: str = "tickets:write") -> None:
        shown = request.headers.get("authorization", "")
        legacy = base64.b64encode(f"{self.refundry.email}/token:{self.api_token}".encode()).decode()
        if shown == f"Basic {legacy}":
            return
        if shown not in self._scopes:
            raise _error(web.HTTPUnauthorized, "invalid_token")
        enough = {"read"} if request.method == "GET" else {"write", to_write}
        if enough.isdisjoint(self._scopes[shown]):
            raise _error(web.HTTPForbidden, "Forbidden")

    def _authorise_administrator(self, request: web.Request) -> None:
        self._authorise(request, "write")
        if not self.token_is_an_administrators:
            raise _error(web.HTTPForbidden, "Forbidden")

    async def _current_token(self, request: web.Request) -> web.Response:
        self._authorise(request)
        scopes = self._scopes[request.headers["authorization"]]
        return web.json_response({"token": {"user_id": self.refundry.id, "scopes": scopes}})

    async def _me(self, request: web.Request) -> web.Response:
        try:
            self._authorise(request)
        except web.HTTPUnauthorized:
            return web.json_response({"user": {"id": None, "role": "end-user"}})
        role = "admin" if self.token_is_an_administrators else "agent"
        return web.json_response({"user": vars(self.refundry) | {"role": role}})

    def _ticket(self, request: web.Request) -> SimulatedTicket:
        self._authorise(request)
        ticket = self.account.tickets.get(int(request.match_info["id"]))
        if ticket is None or ticket.deleted:
            raise _error(web.HTTPNotFound, "RecordNotFound", description="Not found")
        return ticket

    async def _show(self, request: web.Request) -> web.Response:
        return web.json_response({"ticket": self._ticket(request).as_json()})

    async def _audits(self, request: web.Request) -> web.Response:
        ticket = self._ticket(request)
        page = _page(request, "audits", ticket.audits)
        wanted = request.query.get("include", "").split(",") if self.side_loads else []
        if "tickets" in wanted:
            page["tickets"] = [ticket.as_json()]
        if "users" in wanted:
            authors = {audit["author_id"] for audit in page["audits"]}
            page["users"] = [vars(self.account.users[id_]) for id_ in authors]
        return web.json_response(page)

    async def _comments(self, request: web.Request) -> web.Response:
        asked = request.query.get("include_inline_images") == "true"
        listed = self._ticket(request).listed_comments(with_inline_images=asked)
        return web.json_response(_page(request, "comments", listed))

    async def _export(self, request: web.Request) -> web.Response:
        """Lists tickets by time of change, so one that changes again is listed again."""
        self._authorise_administrator(request)
        if cursor := request.query.get("cursor"):
            after = tuple(json.loads(base64.b64decode(cursor)))
        else:
            after = (stamp(datetime.fromtimestamp(int(request.query["start_time"]), UTC)), 0)
        latest = stamp(datetime.now(UTC) - self.export_withholds)
        places = sorted((ticket.updated_at, ticket.id) for ticket in self.account.tickets.values())
        due = [place for place in places if place > after and place[0] <= latest]
        page = due[: self.export_page_size]
        tickets = [
            ticket.as_json() | ({"status": "deleted"} if ticket.deleted else {})
            for ticket in (self.account.tickets[id_] for _, id_ in page)
        ]
        onward = base64.b64encode(json.dumps(page[-1]).encode()).decode() if page else None
        return web.json_response(
            {"tickets": tickets, "after_cursor": onward, "end_of_stream": page == due}
        )

    async def _open_for_an_agent(self, request: web.Request) -> web.Response:
        if self.helpdesk_ui_url is None:
            raise web.HTTPNotFound
        raise web.HTTPFound(self.helpdesk_ui_url + request.path)

    async def _update(self, request: web.Request) -> web.Response:
        changes = (await request.json())["ticket"]
        ticket = self._ticket(request)
        self._count_update()
        if "safe_update" in changes and changes.get("updated_stamp") != ticket.updated_at:
            raise _error(web.HTTPConflict, "UpdateConflict")
        if comment := changes.get("comment"):
            comment["attachments"] = [self._uploads[token] for token in comment.get("uploads", ())]
        audit = self._change(ticket, changes)
        return web.json_response(
            {"ticket": ticket.as_json(), **({"audit": audit} if audit else {})}
        )

    async def _add_tags(self, request: web.Request) -> web.Response:
        added = (await request.json())["tags"]
        ticket = self._ticket(request)
        self._count_update()
        self._change(ticket, {"tags": ticket.tags + added})
        return web.json_response({"tags": ticket.tags})

    def _change(self, ticket: SimulatedTicket, changes: Json) -> Json | None:
        try:
            return self.account.change(ticket, self.refundry, changes, via=_VIA_API)
        except Invalid as invalid:
            refusal = _error(web.HTTPUnprocessableEntity, "RecordInvalid", details=invalid.details)
            raise refusal from None

    def _count_update(self) -> None:
        now = time.monotonic()
        while self._updates and self._updates[0] <= now - 60:
            self._updates.popleft()
        if self.updates_per_minute and len(self._updates) >= self.updates_per_minute:
            self.throttled += 1
            wait = str(math.ceil(self._updates[0] + 60 - now))
            raise web.HTTPTooManyRequests(text="Too many updates", headers={"retry-after": wait})
        self._updates.append(now)

    async def _find(self, request: web.Request) -> web.Response:
        self._authorise(request)
        wanted = request.query["external_id"]
        tickets = self.account.tickets.values()
        found = [t.as_json() for t in tickets if t.properties.get("external_id") == wanted]
        return web.json_response({"tickets": found})

    async def _create(self, request: web.Request) -> web.Response:
        self._authorise(request)
        ticket = self.account.create(self.refundry, (await request.json())["ticket"], _VIA_API)
        return web.json_response({"ticket": ticket.as_json()}, status=201)

    def attachment(self, name: str, content: bytes) -> Json:
        self.files[number := self.account.new_id()] = content
        return {
            "id": number,
            "file_name": name,
            "size": len(content),
            "content_url": f"{self.url}/attachments/token/{number}/",
        }

    async def _upload(self, request: web.Request) -> web.Response:
        self._authorise(request)
        token = secrets.token_hex(8)
        self._uploads[token] = self.attachment(request.query["filename"], await request.read())
        return web.json_response({"upload": {"token": token}}, status=201)

    async def _download(self, request: web.Request) -> web.Response:
        self._authorise(request)
        return web.Response(body=self.files[int(request.match_info["id"])])

    async def _search_users(self, request: web.Request) -> web.Response:
        self._authorise(request)
        wanted = request.query["query"].lower()
        found = [
            user for user in self.account.users.values() if wanted in (user.email or "").lower()
        ]
        return web.json_response({"users": list(map(vars, found[:100]))})

    async def _requested(self, request: web.Request) -> web.Response:
        user, tickets = self._known_user(request), reversed(self.account.tickets.values())
        found = [
            ticket.as_json() for ticket in tickets if ticket.properties["requester_id"] == user.id
        ]
        return web.json_response({"tickets": found[:100]})

    def _known_user(self, request: web.Request) -> SimulatedUser:
        self._authorise(request)
        if user := self.account.users.get(int(request.match_info["id"])):
            return user
        raise _error(web.HTTPNotFound, "RecordNotFound")

    async def _user(self, request: web.Request) -> web.Response:
        return web.json_response({"user": vars(self._known_user(request))})

    async def _memberships(self, request: web.Request) -> web.Response:
        user = self._known_user(request)
        memberships = [{"user_id": user.id, "group_id": group} for group in user.groups]
        return web.json_response({"group_memberships": memberships, "meta": {"has_more": False}})
