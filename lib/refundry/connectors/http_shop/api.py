"""Sends the shop contract's requests."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from typing import Self, TypeVar
from urllib.parse import quote

from refundry.connectors.http import Http, HttpResponse
from refundry.connectors.http_shop.contract import (
    ChangedOrderPage,
    RefundPage,
)
from refundry.connectors.http_shop.requests import ActionRequest, RefundRequest
from refundry.ports.errors import Declined, Unavailable
from refundry.runtime.config.backend_settings import Access, ContractShop
from refundry.runtime.config.settings import Settings

_MOST_PAGES = 100_000

Page = TypeVar("Page", RefundPage, ChangedOrderPage)


class ShopApi:
    """A connection to one shop's implementation of the contract."""

    def __init__(self, terms: ContractShop, http: Http) -> None:
        self.terms, self._url, self._http = terms, terms.url, http

    @classmethod
    async def open(
        cls, settings: Settings, shop: str, access: Access, resources: AsyncExitStack
    ) -> Self:
        """Connects with the shop's token for reading, or for writing."""
        token = settings.secret(f"shops.{shop}.backend.{access}_token")
        http = Http("the shop", settings.timing.http_timeout, token)
        terms = settings.shops[shop].backend
        assert isinstance(terms, ContractShop)
        return cls(terms, await resources.enter_async_context(http))

    async def get(self, path: str, params: dict[str, str] | None = None) -> HttpResponse:
        """Reads one of the contract's routes."""
        return await self._http.request("GET", self._url + path, params=params)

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
        answer = await self._http.request(
            "POST",
            self._url + path,
            headers={"idempotency-key": request.reference},
            body=request.model_dump(mode="json", exclude_defaults=True),
        )
        if answer.status == 422 and answer.error_code == "declined":
            raise Declined
        return answer


def order_path(number: str) -> str:
    """Returns the path of an order's routes."""
    return f"/orders/{quote(number, safe='')}"
