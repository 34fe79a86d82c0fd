"""Calls Stripe through its SDK: one attempt for each call, under one deadline."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from datetime import timedelta
from typing import Any, Self, TypeVar

import stripe
from pydantic import ValidationError

from refundry.connectors.http import Http
from refundry.contracts.base import Record
from refundry.contracts.documents import problems
from refundry.ports.errors import Forbidden, Unavailable, Unreachable, in_their_words

R = TypeVar("R", bound=Record)

_AFTER_429 = timedelta(seconds=1)
_REMEDIES = {
    401: "Make a new restricted key in Stripe's dashboard, put it in the shop's settings, and "
    "restart the services that hold it.",
    403: "Edit the key in Stripe's dashboard, under API keys, and grant what the message names. "
    "`write_key` must write refunds, disputes and files.",
}


class Refused(Exception):
    """Stripe understood the request and did not carry it out."""

    def __init__(self, cause: str, code: str | None, *, replayed: bool) -> None:
        super().__init__(cause)
        self.cause, self.missing = cause, code == "resource_missing"
        # It is the answer that Stripe has stored under the key, so no request under it did more.
        self.replayed = replayed


class _List(Record):
    data: list[dict[str, Any]]
    has_more: bool


class _NoAnswer(stripe.APIConnectionError):
    """Carries our error through the SDK, which would wrap any kind but its own."""

    def __init__(self, error: Unavailable) -> None:
        super().__init__(error.cause)  # type: ignore[no-untyped-call]
        self.ours = error


class _SdkClient(stripe.HTTPClient):
    """Sends the SDK's requests through our HTTP client."""

    name = "httpx"

    def __init__(self, http: Http) -> None:
        super().__init__()
        self._http = http

    async def request_async(
        self, method: str, url: str, headers: Mapping[str, str], post_data: Any = None
    ) -> tuple[bytes, int, Mapping[str, str]]:
        content = post_data.encode() if isinstance(post_data, str) else post_data
        sent = {name.lower(): value for name, value in headers.items()}
        try:
            answer = await self._http.request(method, url, headers=sent, content=content)
        except Unavailable as error:
            raise _NoAnswer(error) from None
        return answer.body, answer.status, answer.headers


class StripeApi:
    """Awaits the SDK's requests, and converts their results and errors to ours."""

    def __init__(self, client: stripe.StripeClient) -> None:
        self.v1 = client.v1

    @classmethod
    def open(cls, key: str, url: str | None, timeout: timedelta, resources: AsyncExitStack) -> Self:
        """Connects with a key. `url` replaces Stripe's own hosts."""
        stripe.enable_telemetry = False
        http = resources.push_async_exit(Http("Stripe", timeout))
        hosts: Any = dict.fromkeys(("api", "files", "connect", "meter_events"), url) if url else {}
        # The SDK's own retries would resend before the executor has looked the refund up.
        client = stripe.StripeClient(
            key, base_addresses=hosts, http_client=_SdkClient(http), max_network_retries=0
        )
        return cls(client)

    async def call(self, request: Awaitable[stripe.StripeObject], model: type[R]) -> R:
        """Awaits a request. Raises `Refused` if Stripe certainly did not carry it out."""
        try:
            answer = await request
        except stripe.StripeError as error:
            raise _translated(error) from None
        return _parsed(answer.to_dict(), model)

    async def find(self, request: Awaitable[stripe.StripeObject], model: type[R]) -> R | None:
        """Awaits a read. Returns None if Stripe has no such object."""
        try:
            return await self.call(request, model)
        except Refused as refused:
            if refused.missing:
                return None
            raise Unavailable(refused.cause) from None

    async def pages(
        self,
        listing: Callable[[Any], Awaitable[stripe.StripeObject]],
        filters: Mapping[str, object],
        model: type[R],
    ) -> AsyncIterator[list[R]]:
        """Yields a list a page at a time."""
        asked = {**filters, "limit": 100}
        while page := await self.find(listing(asked), _List):
            yield [_parsed(item, model) for item in page.data]
            if not (page.has_more and page.data):
                return
            if asked.get("starting_after") == page.data[-1]["id"]:
                raise Unavailable("Stripe's list does not end")
            asked["starting_after"] = page.data[-1]["id"]

    async def listed(
        self,
        listing: Callable[[Any], Awaitable[stripe.StripeObject]],
        filters: Mapping[str, object],
        model: type[R],
    ) -> list[R]:
        """Returns a whole list."""
        return [item async for page in self.pages(listing, filters, model) for item in page]


def _parsed(document: object, model: type[R]) -> R:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise Unavailable(f"Stripe's answer is not as expected: {problems(error)[0]}") from None


def _translated(error: stripe.StripeError) -> Exception:
    """Converts the SDK's error to ours. A 500 or a clash of keys leaves the result unknown."""
    status = error.http_status
    if status is None:
        return error.ours if isinstance(error, _NoAnswer) else Unavailable("Stripe did not answer")
    # A body that is not Stripe's own error, such as a proxy's page, is not quoted.
    message = str(error.error.message or "") if error.error else ""
    cause = in_their_words("Stripe", f"{status} {error.code or ''}".strip(), message)
    if status in _REMEDIES:
        return Forbidden(cause, _REMEDIES[status])
    if isinstance(error, stripe.RateLimitError):
        return Unreachable(cause, _AFTER_429)
    understood = isinstance(error, stripe.InvalidRequestError | stripe.CardError)
    if understood and (status in (400, 402) or error.code == "resource_missing"):
        replayed = (error.headers or {}).get("idempotent-replayed") == "true"
        return Refused(cause, error.code, replayed=replayed)
    return Unavailable(cause, _AFTER_429 if status == 429 else None)
