"""Credentials that are sent with each call: a fixed one, or a token that expires."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Protocol

from pydantic import ValidationError

from refundry.connectors.http import Http, HttpResponse
from refundry.contracts.base import Record
from refundry.ports.errors import Forbidden, in_their_words

LIFETIME_S = 1800


class Login(Protocol):
    """A source of the credential that is sent with each call."""

    async def credential(self, refused: str | None = None) -> str:
        """Returns a credential. `refused` is one that has just been answered with 401."""


class FixedLogin:
    """A credential that never changes."""

    def __init__(self, credential: str) -> None:
        self._credential = credential

    async def credential(self, refused: str | None = None) -> str:
        return self._credential


class _Grant(Record):
    access_token: str
    expires_in: int | None = None


class _OAuthError(Record):
    error: str = ""
    error_description: str = ""


class ClientCredentials:
    """An OAuth token from the client credentials grant, renewed before it expires."""

    def __init__(
        self, http: Http, url: str, client: Mapping[str, object], prefix: str = ""
    ) -> None:
        self._http, self._url, self._prefix = http, url, prefix
        self._request = {"grant_type": "client_credentials", **client}
        self._credential = ""
        self._renew_at = 0.0
        self._lock = asyncio.Lock()

    async def credential(self, refused: str | None = None) -> str:
        # Under the lock, many calls refused at once share one new token.
        async with self._lock:
            if self._credential in ("", refused) or time.monotonic() >= self._renew_at:
                answer = await self._http.request("POST", self._url, body=self._request)
                if answer.status in (400, 401, 403):
                    raise self._denial(answer)
                grant = answer.parse(_Grant)
                self._credential = self._prefix + grant.access_token
                self._renew_at = time.monotonic() + (grant.expires_in or LIFETIME_S) * 0.9
            return self._credential

    def _denial(self, answer: HttpResponse) -> Forbidden:
        try:
            said = _OAuthError.model_validate_json(answer.body)
        except ValidationError:
            said = _OAuthError()
        code = f" {said.error}" if re.fullmatch(r"[a-z_]{1,40}", said.error) else ""
        words = said.error_description.replace(str(self._request.get("client_secret")), "***")
        cause = in_their_words(answer.peer, f"{answer.status}{code}", words)
        return Forbidden(
            cause, "Check the client's id, its secret and the scopes that it may have."
        )


async def logged_in(login: Login, send: Callable[[str], Awaitable[HttpResponse]]) -> HttpResponse:
    """Makes a call with a credential, and after a 401 once more with a new one.

    A call that was refused with 401 did nothing, so it is safe to repeat.
    """
    credential = await login.credential()
    answer = await send(credential)
    if answer.status == 401 and (renewed := await login.credential(credential)) != credential:
        return await send(renewed)
    return answer
