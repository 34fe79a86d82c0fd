"""Zendesk credentials: OAuth client credentials, or a legacy API token."""

import asyncio
import base64
import time
from typing import Literal, Protocol

from refundry.connectors.http import Http
from refundry.contracts.base import Record
from refundry.runtime.settings import Settings, ZendeskLogin

Party = Literal["intake", "notifier"]

_SCOPES = {"intake": "read", "notifier": "read tickets:write"}
_LIFETIME_S = 1800


class Login(Protocol):
    async def header(self, refused: str | None = None) -> str:
        """The Authorization header. `refused` is one that Zendesk has just answered 401 to."""


class ApiToken:
    def __init__(self, email: str, token: str) -> None:
        self._header = "Basic " + base64.b64encode(f"{email}/token:{token}".encode()).decode()

    async def header(self, refused: str | None = None) -> str:
        return self._header


class _Grant(Record):
    access_token: str
    expires_in: int | None = None


class OAuthClient:
    def __init__(self, http: Http, url: str, client_id: str, secret: str, scope: str) -> None:
        self._http = http
        self._url = f"{url}/oauth/tokens"
        self._request = {
            "grant_type": "client_credentials",
            "client_id": client_id,
            "client_secret": secret,
            "scope": scope,
            "expires_in": _LIFETIME_S,
        }
        self._header = ""
        self._renew_at = 0.0
        self._lock = asyncio.Lock()

    async def header(self, refused: str | None = None) -> str:
        # Under the lock, many calls refused at once share one new token.
        async with self._lock:
            if not self._header or self._header == refused or time.monotonic() >= self._renew_at:
                answer = await self._http.request("POST", self._url, body=self._request)
                grant = answer.parse(_Grant)
                self._header = f"Bearer {grant.access_token}"
                self._renew_at = time.monotonic() + (grant.expires_in or _LIFETIME_S) * 0.9
            return self._header


def login_for(settings: Settings, party: Party, http: Http) -> Login:
    login: ZendeskLogin = getattr(settings.zendesk, party)
    key = f"zendesk.{party}"
    if login.client_id and not login.email:
        secret = settings.secret(f"{key}.client_secret")
        return OAuthClient(http, settings.zendesk.url, login.client_id, secret, _SCOPES[party])
    if login.email and not login.client_id:
        return ApiToken(login.email, settings.secret(f"{key}.api_token"))
    raise settings.mistake(key, "give either client_id (OAuth) or email (legacy API token)")
