"""What Refundry remembers against an order or a customer, as it appears in a decision's facts."""

from typing import Literal

from pydantic import AwareDatetime, Field

from refundry.contracts.base import OrderNumber, Record
from refundry.contracts.codes import ReviewReason

Listing = Literal["blocked", "allowed"]


class PastRejection(Record):
    """A reviewer's no to a claim."""

    case_id: str
    order: OrderNumber | None = Field(description="Null if the claim named none.")
    reason: ReviewReason
    at: AwareDatetime


class FraudChargeback(Record):
    """A payment that the cardholder has disputed as fraud."""

    order: OrderNumber
    at: AwareDatetime


class PhotoUse(Record):
    """A message that brought one of the claim's photos for another order."""

    case_id: str
    order: OrderNumber
    at: AwareDatetime
