"""The documents of the shop contract."""

from collections.abc import Callable
from typing import Annotated, Literal, Self

from pydantic import (
    AwareDatetime,
    Field,
    StrictBool,
    ValidationError,
    WrapValidator,
    model_validator,
)

from refundry.contracts.base import OrderNumber, Record, Reference
from refundry.contracts.codes import Action
from refundry.contracts.money import Currency, MinorUnits
from refundry.contracts.orders import (
    Dispute,
    Fulfilment,
    LineKind,
    Method,
    PaymentStatus,
    RefundStatus,
)
from refundry.contracts.personal_data import Address, Parcel, Recipient

_AMOUNT = "In the currency's ISO 4217 minor units: 4500 is 45.00 USD, or 4500 JPY."


class ShopPayment(Record):
    """One attempt to pay, in the order's currency, as the payment provider reports it."""

    id: Reference
    amount: MinorUnits = Field(description=_AMOUNT)
    status: PaymentStatus
    method: Method = Method.OTHER
    created_at: AwareDatetime


class ShopRefund(Record):
    """A refund, whoever made it."""

    id: Reference
    payment_id: Reference
    amount: MinorUnits = Field(description=_AMOUNT)
    currency: Currency
    status: RefundStatus
    created_at: AwareDatetime
    reference: str | None = Field(default=None, description="As sent, if Refundry asked for it.")


class ShopLine(Record):
    """If the lines come to less than the total, the rest counts as shipping."""

    id: Reference
    name: str
    kind: LineKind = LineKind.GOODS
    price: MinorUnits = Field(description="For all its units, with their discount and tax.")
    quantity: int = Field(default=1, ge=1)
    returned: int = Field(default=0, ge=0, description="Units that you have received back.")
    refunded: int = Field(default=0, ge=0, description="Units that have been refunded.")
    final_sale: StrictBool = False


class ShopAction(Record):
    """Something that was done about an order, by anyone, other than a refund."""

    id: Reference
    action: Action
    created_at: AwareDatetime
    reference: str | None = Field(default=None, description="As sent, if Refundry asked for it.")


def _none_if_invalid(value: object, validate: Callable[[object], Recipient]) -> Recipient | None:
    try:
        return validate(value)
    except ValidationError:
        return None


class ShopOrder(Record):
    """An order as it stands now. It must show a refund from the moment that it is accepted."""

    id: OrderNumber
    email: str | None = Field(description="The payer's. Without one, a person checks identity.")
    currency: Currency
    total: MinorUnits = Field(description=_AMOUNT)
    payments: tuple[ShopPayment, ...] = Field(max_length=100)
    refunds: tuple[ShopRefund, ...] = Field(max_length=1000)
    fulfilment: Fulfilment = Field(description="A class or job that took place is `delivered`.")
    fulfilled_at: AwareDatetime | None = None
    technical_failure: StrictBool = False
    manual_review: StrictBool = False
    dispute: Dispute
    lines: tuple[ShopLine, ...] = Field(default=(), max_length=1000)
    actions: tuple[ShopAction, ...] = Field(default=(), max_length=1000)
    return_open: StrictBool = False
    parcels: tuple[Parcel, ...] = Field(default=(), max_length=100)
    shipping_address: Annotated[Recipient | None, WrapValidator(_none_if_invalid)] = Field(
        default=None, repr=False, description="For a return label. Without a whole one, no label."
    )
    customer_refunds: tuple[ShopRefund, ...] = Field(
        max_length=1000, description="The last 91 days' refunds on the payer's other orders."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        payments = {payment.id for payment in self.payments}
        if len(payments) < len(self.payments):
            raise ValueError("payments: one id is listed twice")
        if len({line.id for line in self.lines}) < len(self.lines):
            raise ValueError("lines: one id is listed twice")
        if any(r.payment_id not in payments or r.currency != self.currency for r in self.refunds):
            raise ValueError(
                "refunds: each must be in the order's currency, on one of its payments"
            )
        return self


class ListedRefund(ShopRefund):
    order: OrderNumber


class RefundPage(Record):
    refunds: tuple[ListedRefund, ...] = Field(max_length=1000)
    next: str | None = Field(description="The cursor of the next page. Null on the last.")


class ChangedOrderPage(Record):
    orders: tuple[OrderNumber, ...] = Field(max_length=1000)
    next: str | None = Field(description="The cursor of the next page. Null on the last.")


class ListedOrder(Record):
    id: OrderNumber
    email: str
    currency: Currency
    total: MinorUnits = Field(description=_AMOUNT)
    created_at: AwareDatetime


class OrderList(Record):
    orders: tuple[ListedOrder, ...] = Field(max_length=100)


class LineRequest(Record):
    id: Reference
    quantity: int


class ActionRequest(Record):
    """`cancel_order` restocks and must not refund: Refundry does. `reship` keeps the address."""

    action: Action
    reference: Reference = Field(description="Store it, and report it with the action.")
    lines: tuple[LineRequest, ...] = Field(default=(), description="For `open_return`.")
    address: Address | None = Field(default=None, description="For `change_address`.")
    amount: MinorUnits | None = Field(default=None, description="For `credit`.")
    currency: Currency | None = None
    expires_at: AwareDatetime | None = None


class RefundRequest(Record):
    payment_id: Reference
    amount: MinorUnits = Field(description=_AMOUNT)
    currency: Currency
    reference: Reference = Field(description="Store it, and report it with the refund.")
    lines: tuple[LineRequest, ...] = Field(default=(), description="What it is for, if not all.")


class OrderNotFound(Record):
    error: Literal["order_not_found"]


class RefundDeclined(Record):
    error: Literal["declined"]
