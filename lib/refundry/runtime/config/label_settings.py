"""How a shop's return labels are bought from EasyPost."""

from datetime import timedelta
from decimal import Decimal
from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from refundry.contracts.documents import Amount, Duration, Section
from refundry.contracts.money import Currency
from refundry.runtime.config.setting_types import Secret, WebAddress

Text = Annotated[str, StringConstraints(min_length=1, max_length=120)]
Measure = Annotated[Decimal, Field(gt=0, le=10_000)]


class ReturnAddress(Section):
    """Where returned parcels go."""

    name: Text
    line1: Text
    line2: str = ""
    city: Text
    region: str = ""
    postcode: str = ""
    country: Annotated[str, StringConstraints(pattern=r"^[A-Z]{2}$")]
    phone: str = ""


class ParcelSize(Section):
    """The parcel that every label is bought for, in the units that EasyPost takes."""

    weight_oz: Measure
    length_in: Measure | None = None
    width_in: Measure | None = None
    height_in: Measure | None = None

    @model_validator(mode="after")
    def _has_all_sides_or_none(self) -> Self:
        if (self.length_in, self.width_in, self.height_in).count(None) in (1, 2):
            raise ValueError("give all of length_in, width_in and height_in, or none")
        return self


class LabelSettings(Section):
    """The `[shops.NAME.labels]` table."""

    url: WebAddress = "https://api.easypost.com"
    api_key: Secret | None = None
    webhook_secret: Secret | None = None
    return_address: ReturnAddress
    parcel: ParcelSize
    carrier: Text | None = None
    service: Text | None = None
    max_price: Amount = Decimal(20)
    currency: Currency = "USD"
    # Webhooks bring the news. Polling only backs them up.
    poll: Duration = timedelta(hours=1)
