"""Calls Stripe through its SDK: one attempt for each call, under one deadline."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from datetime import timedelta
from typing import Any, Self, TypeVar

import stripe
from pydantic import ValidationError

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


class StripeApi:
    def __init__(self, client: stripe.StripeClient, timeout: timedelta) -> None:
        self.v1 = client.v1
        self._timeout_s = timeout.total_seconds()

    @classmethod
    def open(cls, key: str, url: str | None, timeout: timedelta, resources: AsyncExitStack) -> Self:
        stripe.enable_telemetry = False
        http = stripe.HTTPXClient(timeout=None)
        resources.push_async_callback(http.close_async)
        hosts: Any = dict.fromkeys(("api", "files", "connect", "meter_events"), url) if url else {}
        # The SDK's own retries would resend before the executor has looked the refund up.
        client = stripe.StripeClient(
            key, base_addresses=hosts, http_client=http, max_network_retries=0
        )
        return cls(client, timeout)

    async def call(self, request: Awaitable[stripe.StripeObject], model: type[R]) -> R:
        try:
            async with asyncio.timeout(self._timeout_s):
                answer = await request
        except TimeoutError:
            raise Unavailable("Stripe did not answer in time") from None
        except stripe.StripeError as error:
            raise _translated(error) from None
        return _parsed(answer.to_dict(), model)

    async def find(self, request: Awaitable[stripe.StripeObject], model: type[R]) -> R | None:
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
        return [item async for page in self.pages(listing, filters, model) for item in page]


def _parsed(document: object, model: type[R]) -> R:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise Unavailable(f"Stripe's answer is not as expected: {problems(error)[0]}") from None


def _translated(error: stripe.StripeError) -> Exception:
    """Only these two kinds say that nothing happened. A 500 or a clash of keys says nothing."""
    understood = isinstance(error, stripe.InvalidRequestError | stripe.CardError)
    if understood and error.http_status in (400, 402):
        return Refused(error.code)
    if understood and error.code == "resource_missing":
        return Refused(error.code)
    cause = f"Stripe answered {error.http_status}" if error.http_status else "Stripe did not answer"
    return Unavailable(cause, _AFTER_429 if error.http_status == 429 else None)
