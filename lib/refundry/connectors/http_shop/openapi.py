"""The shop contract's OpenAPI description."""

from typing import Any

from pydantic.json_schema import models_json_schema

from refundry.connectors.http_shop.contract import (
    ChangedOrderPage,
    OrderList,
    OrderNotFound,
    RefundDeclined,
    RefundPage,
    ShopAction,
    ShopOrder,
    ShopRefund,
    VariantList,
)
from refundry.connectors.http_shop.requests import ActionRequest, RefundRequest
from refundry.contracts.base import Record


def openapi() -> dict[str, Any]:
    """Builds the OpenAPI document from the contract's models."""
    documents = (
        ShopOrder,
        ShopRefund,
        ShopAction,
        ActionRequest,
        OrderList,
        VariantList,
        ChangedOrderPage,
        RefundPage,
        RefundRequest,
        OrderNotFound,
        RefundDeclined,
    )
    _, schemas = models_json_schema(
        [(document, "validation") for document in documents],
        ref_template="#/components/schemas/{model}",
    )

    def body(document: type[Record], description: str) -> dict[str, Any]:
        schema = {"$ref": f"#/components/schemas/{document.__name__}"}
        return {"description": description, "content": {"application/json": {"schema": schema}}}

    def parameter(name: str, place: str, description: str) -> dict[str, Any]:
        required = {"required": name != "cursor", "schema": {"type": "string"}}
        return {"name": name, "in": place, "description": description, **required}

    number = parameter("number", "path", "Percent-encoded. Compare it without letter case.")
    key = parameter(
        "Idempotency-Key",
        "header",
        "A key that was seen in the last 24 hours makes nothing happen again, even while the first "
        "request is still running.",
    )
    refused = {
        status: {"description": "The token is refused, and this request did nothing."}
        for status in ("401", "403")
    }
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
            **refused,
            "422": body(RefundDeclined, "No money moved, and none will under this key."),
            "default": {"description": "The result is unknown. Refundry reads the order to learn."},
        },
    }
    act = {
        "operationId": "createAction",
        "summary": "Optional. Do one of the actions that the shop's settings list.",
        "parameters": [number, key],
        "requestBody": {"required": True, **body(ActionRequest, "What to do.")},
        "responses": {
            "201": body(ShopAction, "It is done, now or earlier under this key."),
            **refused,
            "422": body(RefundDeclined, "Nothing was done, and nothing will be under this key."),
            "default": {"description": "The result is unknown. Refundry reads the order to learn."},
        },
    }
    variants = {
        "operationId": "listVariants",
        "summary": "Optional. The variants of one line's product, for `exchange`. Both tokens may.",
        "parameters": [number, parameter("line", "query", "The line's id.")],
        "responses": {
            "200": body(VariantList, "In the order in which a customer should see them."),
            "404": body(OrderNotFound, "There is no such order."),
        },
    }
    recent = {
        "operationId": "listOrders",
        "summary": "Optional. A customer's newest orders, for one who gives no number.",
        "parameters": [parameter("email", "query", "Compare it without letter case.")],
        "responses": {"200": body(OrderList, "Those of the last 90 days.")},
    }
    changed = {
        "operationId": "listChangedOrders",
        "summary": "Optional. The numbers of the orders that `readOrder` would now show otherwise.",
        "parameters": [
            parameter("since", "query", "An RFC 3339 time, included."),
            parameter("cursor", "query", "The `next` of the page before."),
        ],
        "responses": {
            "200": body(ChangedOrderPage, "One page. An order may be repeated, but not left out.")
        },
    }
    listing = {
        "operationId": "listRefunds",
        "summary": "List every refund made in a period, by anyone, for reconciliation.",
        "parameters": [
            parameter("from", "query", "An RFC 3339 time, included."),
            parameter("to", "query", "An RFC 3339 time, not included."),
            parameter("cursor", "query", "The `next` of the page before."),
        ],
        "responses": {"200": body(RefundPage, "One page, in any order that is stable.")},
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "The shop contract for Refundry's http back end", "version": "1"},
        "security": [{"token": []}],
        "paths": {
            "/orders/{number}": {"get": read},
            "/orders/{number}/refunds": {"post": refund},
            "/orders/{number}/actions": {"post": act},
            "/orders/{number}/variants": {"get": variants},
            "/orders": {"get": recent},
            "/order-changes": {"get": changed},
            "/refunds": {"get": listing},
        },
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
