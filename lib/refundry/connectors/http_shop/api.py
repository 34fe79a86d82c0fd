"""Sends the shop contract's requests."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, suppress
from typing import Self, TypeVar
from urllib.parse import quote

from refundry.connectors.http import Http, HttpResponse
from refundry.connectors.http_shop.contract import (
    ChangedOrderPage,
    RefundPage,
)
from refundry.connectors.http_shop.requests import ActionRequest, RefundRequest
from refundry.contracts.base import Record
from refundry.ports.errors import Declined, Forbidden, Unavailable, in_their_words, sending
from refundry.runtime.config.backend_settings import Access, ContractShop
from refundry.runtime.config.settings import Settings

_MOST_PAGES = 100_000

Page = TypeVar("Page", RefundPage, ChangedOrderPage)


class _Refusal(Record):
    error: str = ""
    message: str = ""


class ShopApi:
    """A connection to one shop's implementation of the contract."""

    def __init__(self, terms: ContractShop, http: Http, access: Access) -> None:
        self.terms, self._url, self._http, self._access = terms, terms.url, http, access

    @classmethod
    async def open(
        cls, settings: Settings, shop: str, access: Access, resources: AsyncExitStack
    ) -> Self:
        """Connects with the shop's token for reading, or for writing."""
        token = settings.secret(f"shops.{shop}.backend.{access}_token")
        http = Http("the shop", settings.timing.http_timeout, token)
        terms = settings.shops[shop].backend
        assert isinstance(terms, ContractShop)
        return cls(terms, await resources.enter_async_context(http), access)

    async def get(self, path: str, params: dict[str, str] | None = None) -> HttpResponse:
        """Reads one of the contract's routes."""
        return self._permitted(await self._http.request("GET", self._url + path, params=params))

    async def pages(
        self, path: str, params: dict[str, str], model: type[Page]
    ) -> AsyncIterator[Page]:
        """Reads one of the contract's lists, a page at a time."""
        for _ in range(_MOST_PAGES):
            page = (await self.get(path, params)).parse(model)
            yield page
            if page.next is None:
                return
            if page.next == params.get("cursor"):
                break
            params = params | {"cursor": page.next}
        raise Unavailable(f"the shop's list of {path.removeprefix('/')} does not end")

    async def post(self, path: str, request: RefundRequest | ActionRequest) -> HttpResponse:
        """Sends a request under its idempotency key. Raises `Declined` if the shop declines."""
        with sending():
            answer = await self._http.request(
                "POST",
                self._url + path,
                headers={"idempotency-key": request.reference},
                body=request.model_dump(mode="json", exclude_defaults=True),
            )
            self._permitted(answer)
        if answer.status == 422 and answer.error_code == "declined":
            raise Declined("the shop answered 422 declined")
        return answer

    def _permitted(self, answer: HttpResponse) -> HttpResponse:
        """Returns the answer, or raises `Forbidden` if it refuses the token."""
        if answer.status not in (401, 403):
            return answer
        said = _Refusal()
        with suppress(ValueError):
            said = _Refusal.model_validate_json(answer.body)
        may = (
            "read orders" if self._access == "read" else "read orders, and post refunds and actions"
        )
        raise Forbidden(
            in_their_words("the shop", f"{answer.status} {said.error}".strip(), said.message),
            f"Have the shop let `{self._access}_token` {may}. "
            "If you change the token, restart the services that hold it.",
        )


def order_path(number: str) -> str:
    """Returns the path of an order's routes."""
    return f"/orders/{quote(number, safe='')}"
