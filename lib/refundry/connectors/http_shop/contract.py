"""The documents of the shop contract, and its OpenAPI description."""

from typing import Any, Literal, Self

from pydantic import AwareDatetime, Field, StrictBool, model_validator
from pydantic.json_schema import models_json_schema

from refundry.contracts.base import OrderNumber, Record, Reference
from refundry.contracts.money import Currency, MinorUnits
from refundry.contracts.orders import Dispute, Fulfilment, Method, PaymentStatus, RefundStatus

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
    customer_refunds: tuple[ShopRefund, ...] = Field(
        max_length=1000, description="The last 91 days' refunds on the payer's other orders."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        payments = {payment.id for payment in self.payments}
        if len(payments) < len(self.payments):
            raise ValueError("payments: one id is listed twice")
        if any(r.payment_id not in payments or r.currency != self.currency for r in self.refunds):
            raise ValueError(
                "refunds: each must be in the order's currency, on one of its payments"
            )
        return self


class RefundRequest(Record):
    payment_id: Reference
    amount: MinorUnits = Field(description=_AMOUNT)
    currency: Currency
    reference: Reference = Field(description="Store it, and report it with the refund.")


class OrderNotFound(Record):
    error: Literal["order_not_found"]


class RefundDeclined(Record):
    error: Literal["declined"]


def openapi() -> dict[str, Any]:
    documents = (ShopOrder, ShopRefund, RefundRequest, OrderNotFound, RefundDeclined)
    _, schemas = models_json_schema(
        [(document, "validation") for document in documents],
        ref_template="#/components/schemas/{model}",
    )

    def body(document: type[Record], description: str) -> dict[str, Any]:
        schema = {"$ref": f"#/components/schemas/{document.__name__}"}
        return {"description": description, "content": {"application/json": {"schema": schema}}}

    def parameter(name: str, place: str, description: str) -> dict[str, Any]:
        required = {"required": True, "schema": {"type": "string"}}
        return {"name": name, "in": place, "description": description, **required}

    number = parameter("number", "path", "Percent-encoded. Compare it without letter case.")
    key = parameter(
        "Idempotency-Key",
        "header",
        "A key that was seen in the last 24 hours makes no second refund, even while the first "
        "request is still running.",
    )
    read = {
        "operationId": "readOrder",
        "summary": "Read an order. Both tokens may.",
        "parameters": [number],
        "responses": {
            "200": body(ShopOrder, "The order."),
            "404": body(OrderNotFound, "There is no such order. Any other 404 is an outage."),
        },
    }
    refund = {
        "operationId": "createRefund",
        "summary": "Refund part or all of one payment. Only the write token may.",
        "parameters": [number, key],
        "requestBody": {"required": True, **body(RefundRequest, "The refund to make.")},
        "responses": {
            "201": body(ShopRefund, "The refund, new or already made under this key."),
            "422": body(RefundDeclined, "No money moved, and none will under this key."),
            "default": {"description": "The result is unknown. Refundry reads the order to learn."},
        },
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "The shop contract for Refundry's http back end", "version": "1"},
        "security": [{"token": []}],
        "paths": {"/orders/{number}": {"get": read}, "/orders/{number}/refunds": {"post": refund}},
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
