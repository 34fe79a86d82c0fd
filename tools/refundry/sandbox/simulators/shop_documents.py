"""The shop contract's documents, written from `shop.openapi.json` as a shop would write them."""

from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict

RefundState = Literal["pending", "succeeded", "failed"]


class ShopDocument(BaseModel):
    """The base of the documents. A request with a member that the contract lacks is refused."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class PaymentDocument(ShopDocument):
    id: str
    amount: int
    status: Literal["settled", "pending", "failed"]
    method: Literal["card", "bank", "wallet", "other"] = "other"
    created_at: AwareDatetime


class RefundDocument(ShopDocument):
    id: str
    payment_id: str
    amount: int
    currency: str
    status: RefundState
    created_at: AwareDatetime
    reference: str | None = None


class LineDocument(ShopDocument):
    id: str
    name: str
    kind: Literal["goods", "fee", "shipping"] = "goods"
    price: int
    quantity: int = 1
    returned: int = 0
    refunded: int = 0
    final_sale: bool = False


class ActionDocument(ShopDocument):
    id: str
    action: str
    created_at: AwareDatetime
    reference: str | None = None


class ParcelDocument(ShopDocument):
    carrier: str = ""
    number: str = ""
    url: str | None = None


class AddressDocument(ShopDocument):
    line1: str
    line2: str = ""
    city: str
    region: str = ""
    postcode: str = ""
    country: str


class OrderDocument(ShopDocument):
    id: str
    email: str | None
    currency: str
    total: int
    payments: tuple[PaymentDocument, ...]
    refunds: tuple[RefundDocument, ...]
    fulfilment: Literal[
        "pending",
        "shipped",
        "delivered",
        "lost",
        "seller_cancelled",
        "customer_cancelled",
        "unknown",
    ]
    fulfilled_at: AwareDatetime | None = None
    technical_failure: bool = False
    manual_review: bool = False
    dispute: Literal["none", "open", "won", "lost"]
    lines: tuple[LineDocument, ...] = ()
    actions: tuple[ActionDocument, ...] = ()
    return_open: bool = False
    parcels: tuple[ParcelDocument, ...] = ()
    customer_refunds: tuple[RefundDocument, ...] = ()


class LineInput(ShopDocument):
    id: str
    quantity: int


class ActionInput(ShopDocument):
    """The body of `POST /orders/{number}/actions`."""

    action: str
    reference: str
    lines: tuple[LineInput, ...] = ()
    address: AddressDocument | None = None
    amount: int | None = None
    currency: str | None = None
    expires_at: AwareDatetime | None = None


class RefundInput(ShopDocument):
    """The body of `POST /orders/{number}/refunds`."""

    payment_id: str
    amount: int
    currency: str
    reference: str
    lines: tuple[LineInput, ...] = ()
