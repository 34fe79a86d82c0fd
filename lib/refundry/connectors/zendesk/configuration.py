"""Reads and writes how the account is configured. Only setup and the doctor come here."""

from contextlib import AsyncExitStack
from typing import Any, Literal, Self

from pydantic import RootModel

from refundry.connectors.zendesk.client import MAX_PAGES, ZendeskClient
from refundry.connectors.zendesk.login import Party
from refundry.connectors.zendesk.refusals import reason_for
from refundry.contracts.base import Record
from refundry.ports.errors import Unavailable
from refundry.ports.helpdesk_records import User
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
        memberships = await self._listed("group_membership", f"/groups/{group_id}/memberships")
        return {membership["user_id"] for membership in memberships}

    async def create(self, kind: ObjectKind, values: Json) -> Json:
        return await self._one(kind, "POST", f"/{kind}s", _written(kind, values))

    async def update(self, kind: ObjectKind, id_: int | str, values: Json) -> None:
        # A webhook's PUT would drop whatever it does not repeat.
        method = "PATCH" if kind == "webhook" else "PUT"
        await self._send(method, f"/{kind}s/{id_}", body=_written(kind, values))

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
        return {} if answer.status == 204 else answer.parse(_Document).root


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
