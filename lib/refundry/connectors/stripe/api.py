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
from refundry.ports.errors import Unavailable

R = TypeVar("R", bound=Record)

_AFTER_429 = timedelta(seconds=1)


class Refused(Exception):
    """Stripe understood the request and did not carry it out."""

    def __init__(self, code: str | None) -> None:
        super().__init__(code)
        self.missing = code == "resource_missing"


class _List(Record):
    data: list[dict[str, Any]]
    has_more: bool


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
            raise stripe.APIConnectionError(error.cause) from None  # type: ignore[no-untyped-call]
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
            raise Unavailable("Stripe refused a read") from None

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
    understood = isinstance(error, stripe.InvalidRequestError | stripe.CardError)
    if understood and error.http_status in (400, 402):
        return Refused(error.code)
    if understood and error.code == "resource_missing":
        return Refused(error.code)
    if error.http_status is None:
        lost = isinstance(error, stripe.APIConnectionError)
        return Unavailable(str(error) if lost else "Stripe did not answer")
    wait = _AFTER_429 if error.http_status == 429 else None
    return Unavailable(f"Stripe answered {error.http_status}", wait)
