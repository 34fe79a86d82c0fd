"""Sends GraphQL to Shopify, inside its cost limit. An error can hide inside a 200."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta
from typing import Any, Generic, Self, TypeVar

from pydantic import ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from refundry.connectors.http import Http, HttpResponse
from refundry.connectors.login import ClientCredentials, FixedLogin, Login, logged_in
from refundry.connectors.shopify.documents import documents
from refundry.connectors.shopify.failures import GraphError, graph_failure, status_failure
from refundry.contracts.base import Record
from refundry.contracts.documents import problems
from refundry.contracts.orders import MOST_LINES
from refundry.ports.errors import Forbidden, Inconclusive, Unavailable, Unreachable
from refundry.runtime.config.backend_settings import Access, ShopifyApp
from refundry.runtime.config.settings import Settings

API_VERSION = "2026-10"

# A longer wait for points gives the worker back, and the job is tried again later.
_LONGEST_WAIT_S = 15
_TRIES_WHILE_THROTTLED = 3


class Node(Record):
    """The base of Shopify's objects, whose fields are in camel case."""

    model_config = ConfigDict(alias_generator=to_camel)


N = TypeVar("N", bound=Node)
Parent = TypeVar("Parent", bound=Node)


class PageInfo(Node):
    has_next_page: bool = False
    end_cursor: str | None = None


class Connection(Node, Generic[N]):
    """One page of a list."""

    nodes: tuple[N, ...]
    page_info: PageInfo = PageInfo()


class _ThrottleStatus(Node):
    maximum_available: float
    currently_available: float
    restore_rate: float = Field(gt=0)


class _Cost(Node):
    requested_query_cost: float
    throttle_status: _ThrottleStatus


class _Extensions(Node):
    cost: _Cost | None = None
    code: str | None = Field(default=None, pattern=r"^\w{1,60}$")


class _Error(Node):
    message: str = Field(default="", repr=False)
    path: tuple[str | int, ...] | None = None
    extensions: _Extensions = _Extensions()

    def as_graph_error(self) -> GraphError:
        return GraphError(self.extensions.code or "an error", self.message, len(self.path or ()))


class _Reply(Node):
    data: dict[str, Any] | None = None
    errors: tuple[_Error, ...] = ()
    extensions: _Extensions = _Extensions()


class _Bucket:
    """Paces calls by an estimate of the points left.

    Every answer corrects the estimate, since other replicas spend points too.
    """

    def __init__(self) -> None:
        self._costs: dict[str, float] = {}
        self._status: _ThrottleStatus | None = None
        self._points = self._counted_at = 0.0

    async def take(self, operation: str) -> None:
        if self._status is None:
            return
        rate, now = self._status.restore_rate, time.monotonic()
        points = min(self._status.maximum_available, self._points + (now - self._counted_at) * rate)
        left = points - self._costs.get(operation, 0)
        wait_s = max(0, -left / rate)
        if wait_s > _LONGEST_WAIT_S:
            raise Unreachable("Shopify's cost limit is used up", timedelta(seconds=wait_s))
        self._points, self._counted_at = left, now
        await asyncio.sleep(wait_s)

    def record_cost(self, operation: str, cost: _Cost) -> None:
        self._costs[operation], self._status = cost.requested_query_cost, cost.throttle_status
        self._points, self._counted_at = self._status.currently_available, time.monotonic()


class ShopifyApi:
    """A connection to one store's GraphQL Admin API."""

    def __init__(self, url: str, http: Http, login: Login) -> None:
        self._url = f"{url}/admin/api/{API_VERSION}/graphql.json"
        self.http, self._login = http, login
        self._bucket = _Bucket()

    @classmethod
    async def open(
        cls, settings: Settings, shop: str, access: Access, resources: AsyncExitStack
    ) -> Self:
        backend, key = settings.shops[shop].backend, f"shops.{shop}.backend.{access}"
        app: ShopifyApp = getattr(backend, access)
        http = await resources.enter_async_context(Http("Shopify", settings.timing.http_timeout))
        if app.access_token:
            return cls(backend.url, http, FixedLogin(app.access_token.get_secret_value()))
        if not app.client_id:
            raise settings.mistake(key, "give client_id and client_secret, or access_token")
        client = {
            "client_id": app.client_id,
            "client_secret": settings.secret(f"{key}.client_secret"),
        }
        login = ClientCredentials(http, f"{backend.url}/admin/oauth/access_token", client)
        return cls(backend.url, http, login)

    async def send(self, operation: str, model: type[N], **variables: object) -> N | None:
        """Sends an operation and returns its one top-level field. Any error raises."""
        data = await self._data(operation, variables)
        if len(data) > 1:
            raise Unavailable("Shopify answered with more than was asked for")
        (value,) = data.values()
        try:
            return None if value is None else model.model_validate(value)
        except ValidationError as error:
            raise Unavailable(
                f"Shopify's answer is not as expected: {problems(error)[0]}"
            ) from None

    async def demand(self, operation: str, model: type[N], **variables: object) -> N:
        """Sends an operation whose field must not be null."""
        found = await self.send(operation, model, **variables)
        if found is None:
            raise Unavailable(f"Shopify gave nothing for {operation}")
        return found

    async def pages(
        self, operation: str, model: type[N], **variables: object
    ) -> AsyncIterator[tuple[N, ...]]:
        """Yields a list a page at a time."""
        connection: type[Connection[N]] = Connection[model]  # type: ignore[valid-type]
        after = None
        while True:
            page = await self.demand(operation, connection, after=after, **variables)
            yield page.nodes
            if not page.page_info.has_next_page:
                return
            if page.page_info.end_cursor in (None, after):
                raise Unavailable("Shopify's list does not end")
            after = page.page_info.end_cursor

    async def all_of(
        self,
        first: Connection[N],
        operation: str,
        model: type[Parent],
        page_in: Callable[[Parent], Connection[N]],
        /,
        **variables: object,
    ) -> Connection[N]:
        """Completes a list inside an object from its first page. A long one is `Inconclusive`."""
        page, nodes = first, list(first.nodes)
        while page.page_info.has_next_page:
            after = page.page_info.end_cursor
            page = page_in(await self.demand(operation, model, after=after, **variables))
            if not page.nodes:
                raise Unavailable("Shopify's list does not end")
            nodes += page.nodes
            if len(nodes) > MOST_LINES:
                raise Inconclusive(f"a list has more than {MOST_LINES} entries", "too_large")
        return page.model_copy(update={"nodes": tuple(nodes)})

    async def _data(self, operation: str, variables: Mapping[str, object]) -> dict[str, Any]:
        body = {"query": documents()[operation], "operationName": operation, "variables": variables}
        for _ in range(_TRIES_WHILE_THROTTLED):
            await self._bucket.take(operation)
            reply = (await self._post(body)).parse(_Reply)
            if reply.extensions.cost:
                self._bucket.record_cost(operation, reply.extensions.cost)
            errors = [error.as_graph_error() for error in reply.errors]
            # A throttled call was never begun, so even a mutation may be sent again.
            if {error.code for error in errors} != {"THROTTLED"}:
                break
        if errors or not reply.data:
            changes = documents()[operation].startswith("mutation")
            if changes and any((reply.data or {}).values()):
                # It has a result, so it was run, wherever Shopify says that the error is.
                errors = [error._replace(depth=2) for error in errors]
            raise graph_failure(operation, errors, changes=changes)
        return reply.data

    async def _post(self, body: Mapping[str, object]) -> HttpResponse:
        unanswered = False

        async def post(token: str) -> HttpResponse:
            nonlocal unanswered
            unanswered, headers = True, {"x-shopify-access-token": token}
            answer = await self.http.request("POST", self._url, headers=headers, body=body)
            unanswered = False
            return answer

        try:
            answer = await logged_in(self._login, post)
        except Unavailable as error:
            if unanswered or isinstance(error, Forbidden):
                raise
            # Only the request for a token failed.
            raise Unreachable(error.cause, error.after) from None
        if not answer.ok:
            raise status_failure(answer)
        return answer


def quoted(value: str) -> str:
    """Quotes a value so that the search language takes it as text."""
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'


def quoted_time(moment: datetime) -> str:
    """Writes a moment as the search language takes it."""
    return f"'{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}'"
