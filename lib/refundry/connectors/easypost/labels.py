"""Buys, reads and voids return labels at EasyPost, which takes no idempotency key."""

from base64 import b64encode
from contextlib import AsyncExitStack
from typing import Self

from refundry.connectors.easypost.records import EasyPostShipment
from refundry.connectors.http import Http
from refundry.contracts.personal_data import Recipient
from refundry.ports.errors import Declined, Unavailable
from refundry.ports.labels import Labels, Rate, Shipment
from refundry.runtime.config.label_settings import LabelSettings, ReturnAddress
from refundry.runtime.config.settings import Settings

_REFUSALS = (400, 402, 422)
# These come with the status of a refusal, but the label is bought, or may yet be.
_UNDECIDED = (
    "SHIPMENT.POSTAGE.EXISTS",
    "SHIPMENT.POSTAGE.NO_RESPONSE",
    "SHIPMENT.POSTAGE.TIMED_OUT",
    "SHIPMENT.PURCHASE.IN_PROGRESS",
)


class EasyPostLabels(Labels):
    """One shop's labels at EasyPost."""

    def __init__(self, http: Http, key: str, terms: LabelSettings) -> None:
        self._http, self._terms, self._url = http, terms, f"{terms.url}/v2/shipments"
        self._headers = {"authorization": f"Basic {b64encode(f'{key}:'.encode()).decode()}"}

    @classmethod
    def open(cls, settings: Settings, shop: str, resources: AsyncExitStack) -> Self:
        terms = settings.shops[shop].labels
        assert terms is not None
        http = resources.push_async_exit(Http("EasyPost", settings.timing.http_timeout))
        return cls(http, settings.secret(f"shops.{shop}.labels.api_key"), terms)

    async def find(self, id_or_reference: str) -> Shipment | None:
        url = f"{self._url}/{id_or_reference}"
        answer = await self._http.request("GET", url, headers=self._headers)
        # A 404 from anything but EasyPost itself, such as a proxy, proves nothing.
        if answer.status == 404 and isinstance(answer.error_code, dict):
            return None
        return answer.parse(EasyPostShipment).as_shipment()

    async def create(self, reference: str, customer: Recipient) -> Shipment:
        # The addresses are given as on the way out. EasyPost swaps them for a return.
        shipment = {
            "reference": reference,
            "is_return": True,
            "to_address": _address(customer),
            "from_address": _address(self._terms.return_address),
            "parcel": {key.split("_")[0]: float(size) for key, size in self._terms.parcel if size},
        }
        return await self._post("", {"shipment": shipment})

    async def buy(self, shipment: Shipment, rate: Rate) -> Shipment:
        return await self._post(f"/{shipment.id}/buy", {"rate": {"id": rate.id}})

    async def void(self, shipment: Shipment) -> Shipment:
        return await self._post(f"/{shipment.id}/refund", {})

    async def _post(self, path: str, body: object) -> Shipment:
        answer = await self._http.request(
            "POST", self._url + path, headers=self._headers, body=body
        )
        if answer.status in _REFUSALS and isinstance(error := answer.error_code, dict):
            if error.get("code") in _UNDECIDED:
                raise Unavailable(f"EasyPost answered {error['code']}")
            raise Declined
        return answer.parse(EasyPostShipment).as_shipment()


def _address(given: Recipient | ReturnAddress) -> dict[str, str]:
    parts = {
        "name": given.name,
        "street1": given.line1,
        "street2": given.line2,
        "city": given.city,
        "state": given.region,
        "zip": given.postcode,
        "country": given.country,
        "phone": given.phone,
    }
    return {part: value for part, value in parts.items() if value}
