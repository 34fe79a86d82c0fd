"""Reads and writes how the account is configured. Only setup and the doctor come here."""

from collections.abc import Collection, Sequence
from contextlib import AsyncExitStack
from typing import Any, Literal, Self

from pydantic import RootModel

from refundry.connectors.zendesk.client import MAX_PAGES, ZendeskClient
from refundry.connectors.zendesk.login import Party
from refundry.connectors.zendesk.refusals import reason_for
from refundry.contracts.base import Record
from refundry.ports.errors import Unavailable
from refundry.ports.helpdesk_records import Ticket, User
from refundry.runtime.config.settings import Settings

Json = dict[str, Any]
ObjectKind = Literal[
    "brand",
    "group",
    "group_membership",
    "ticket_field",
    "ticket_form",
    "webhook",
    "trigger",
    "automation",
    "macro",
    "view",
]


class ConfigurationRefused(Exception):
    """Zendesk understood a request about the account's configuration, and refused it."""


class _Document(RootModel[Json]):
    pass


class _Token(Record):
    scopes: frozenset[str]


def name_key(kind: ObjectKind) -> str:
    """Returns the member that holds the name of this kind of object."""
    return "name" if kind in ("brand", "group", "ticket_form", "webhook") else "title"


class ZendeskConfiguration:
    """Lists, creates and updates an account's fields, forms, triggers and the like."""

    def __init__(self, client: ZendeskClient) -> None:
        self.client = client

    @classmethod
    async def open(
        cls, settings: Settings, party: Party, resources: AsyncExitStack, scope: str | None = None
    ) -> Self:
        return cls(await ZendeskClient.open(settings, party, resources, scope))

    async def own_user(self) -> User:
        """Returns our own user. For a wrong API token, Zendesk gives one with no id."""
        user = await self._one("user", "GET", "/users/me")
        if user.get("id") is None:
            raise ConfigurationRefused("Zendesk took the login for an anonymous visitor's")
        return User.model_validate(user)

    async def own_scopes(self) -> frozenset[str]:
        return _Token.model_validate(
            await self._one("token", "GET", "/oauth/tokens/current")
        ).scopes

    async def user_with(self, email: str) -> User | None:
        found = await self._send("GET", "/users/search", params={"query": email})
        users = map(User.model_validate, found.get("users", ()))
        return next((user for user in users if (user.email or "").lower() == email.lower()), None)

    async def every(self, kind: ObjectKind) -> list[Json]:
        return await self._listed(kind, f"/{kind}s")

    async def members_of(self, group_id: int) -> set[int]:
        return set(await self.memberships_of(group_id))

    async def memberships_of(self, group_id: int) -> dict[int, int]:
        """Returns the id of each of a group's memberships, by its agent's."""
        memberships = await self._listed("group_membership", f"/groups/{group_id}/memberships")
        return {membership["user_id"]: membership["id"] for membership in memberships}

    async def create(self, kind: ObjectKind, values: Json) -> Json:
        return await self._one(kind, "POST", f"/{kind}s", _written(kind, values))

    async def update(self, kind: ObjectKind, id_: int | str, values: Json) -> None:
        # A webhook's PUT would drop whatever it does not repeat.
        method = "PATCH" if kind == "webhook" else "PUT"
        await self._send(method, f"/{kind}s/{id_}", body=_written(kind, values))

    async def delete(self, kind: ObjectKind, id_: int | str) -> None:
        await self._send("DELETE", f"/{kind}s/{id_}")

    async def change_form(
        self, id_: int, *, add: Sequence[int] = (), remove: Collection[int] = ()
    ) -> None:
        """Adds and removes fields. The form is read afresh, since an update lists them all."""
        there = (await self._one("ticket_form", "GET", f"/ticket_forms/{id_}"))["ticket_field_ids"]
        wanted = [field for field in dict.fromkeys([*there, *add]) if field not in remove]
        if wanted != there:
            await self.update("ticket_form", id_, {"ticket_field_ids": wanted})

    async def lacking_in_plan(self) -> list[str]:
        """Names the features that Refundry needs, and that the account's plan does not have."""
        defined = await self._one("definitions", "GET", "/triggers/definitions")
        conditions = {one["subject"] for one in _member(defined, "conditions_all", list)}
        lacking = [] if "brand_id" in conditions else ["the Brand condition in triggers"]
        # An account that has yet to make a second form may not be offered the condition.
        if "ticket_form_id" not in conditions:
            settings = await self._one("settings", "GET", "/account/settings")
            if not settings.get("active_features", {}).get("ticket_forms"):
                lacking.append("several ticket forms")
        return lacking

    async def tickets_with(self, external_id: str) -> list[Ticket]:
        found = await self._send("GET", "/tickets", params={"external_id": external_id})
        return list(map(Ticket.model_validate, _member(found, "tickets", list)))

    async def add_ticket(self, path: Literal["/tickets", "/imports/tickets"], ticket: Json) -> int:
        return int((await self._one("ticket", "POST", path, {"ticket": ticket}))["id"])

    async def side_loads(self, ticket_id: int) -> set[str]:
        """Returns the lists that come with a ticket's audits, if side-loads are asked for."""
        asked = {"include": "users,tickets", "page[size]": "100"}
        page = await self._send("GET", f"/tickets/{ticket_id}/audits", params=asked)
        return {name for name, listed in page.items() if listed}

    async def signing_secret(self, webhook_id: int | str) -> str:
        found = await self._one("signing_secret", "GET", f"/webhooks/{webhook_id}/signing_secret")
        return str(found["secret"])

    async def _listed(self, kind: ObjectKind, path: str) -> list[Json]:
        found: list[Json] = []
        # Forms are not documented as having pages. Whichever kind an answer has is followed.
        params = {} if kind == "ticket_form" else {"page[size]": "100"}
        for number in range(1, MAX_PAGES + 1):
            page = await self._send("GET", path, params=params)
            found += _member(page, f"{kind}s", list)
            if (meta := page.get("meta") or {}).get("has_more"):
                params["page[after]"] = meta["after_cursor"]
            elif page.get("next_page"):
                params = {"page": str(number + 1)}
            else:
                return found
        raise Unavailable(f"Zendesk has more than {MAX_PAGES} pages for {path}")

    async def _one(self, name: str, method: str, path: str, body: Json | None = None) -> Json:
        return dict(_member(await self._send(method, path, body=body), name, dict))

    async def _send(self, method: str, path: str, **request: Any) -> Json:
        answer = await self.client.call(method, path, **request)
        if 400 <= answer.status < 500:
            codes, words = reason_for(answer)
            raise ConfigurationRefused(f"{codes} to {method} {path}{words and f': {words}'}")
        return {} if answer.ok and not answer.body.strip() else answer.parse(_Document).root


def _member(document: Json, name: str, kind: type) -> Any:
    if not isinstance(document.get(name), kind):
        raise Unavailable(f"Zendesk broke its contract: {name}: missing")
    return document[name]


def _written(kind: ObjectKind, values: Json) -> Json:
    """A view is read with its conditions in one member, and written with them at the top."""
    if kind == "view":
        values = dict(values)
        values |= values.pop("conditions")
    return {kind: values}
