"""Operators' commands: each is made under a named token, and answered with decision's receipt."""

import hashlib
import hmac
from typing import Self

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import model_validator

from refundry.contracts.base import Name, OrderNumber, ShopId, ZendeskId
from refundry.contracts.codes import Operation, OperationReason
from refundry.contracts.documents import Section
from refundry.contracts.operations import OperationAnswered, OperationAsked
from refundry.intake.bodies import parse, read_body, try_again_shortly
from refundry.runtime.database import DATABASE_ERRORS, Database, Transaction
from refundry.runtime.settings import Settings


class OperationRequest(Section):
    """The caller chooses the id, so that it can repeat the request until the receipt has come."""

    operation_id: Name
    shop: ShopId
    operation: Operation
    reason: OperationReason
    order: OrderNumber | None = None
    ticket_id: ZendeskId | None = None

    @model_validator(mode="after")
    def _has_its_object(self) -> Self:
        if self.operation is Operation.RESET_ORDER and self.order is None:
            raise ValueError("order: missing")
        whole_shop = self.operation in (Operation.PAUSE, Operation.RESUME)
        if whole_shop and (self.order or self.ticket_id):
            raise ValueError(f"{self.operation} applies to a whole shop, not an order or ticket")
        return self


def operation_routes(settings: Settings, database: Database) -> APIRouter:
    router = APIRouter()

    @router.post("/operations")
    async def operate(request: Request) -> Response:
        operator = _operator(settings, request.headers.get("authorization", ""))
        asked = parse(await read_body(request), OperationRequest)
        if asked.shop not in settings.shops:
            raise HTTPException(422, f"shop: not one of {', '.join(settings.shops)}")
        signal = OperationAsked(operator=operator, **asked.model_dump(exclude={"shop"}))
        try:
            receipt = await _store(database, asked.shop, signal)
        except DATABASE_ERRORS:
            raise try_again_shortly() from None
        return Response(receipt, 200 if receipt else 202, media_type="application/json")

    return router


async def keep_receipt(transaction: Transaction, shop: str, answer: OperationAnswered) -> None:
    await transaction.sql.execute(
        "UPDATE operations SET receipt = $2 WHERE id = $1",
        answer.operation_id,
        answer.model_dump_json(),
    )


def _operator(settings: Settings, authorization: str) -> str:
    scheme, _, token = authorization.partition(" ")
    shown = hashlib.sha256(token.encode("latin-1")).hexdigest()
    for name, operator in settings.operators.items():
        if (
            token
            and scheme.lower() == "bearer"
            and hmac.compare_digest(shown, operator.token_sha256)
        ):
            return name
    raise HTTPException(401, "the operator's token is not known")


async def _store(database: Database, shop: str, signal: OperationAsked) -> str | None:
    request = signal.model_dump_json()
    async with database.transaction() as transaction:
        is_new = await transaction.sql.fetchval(
            "INSERT INTO operations VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING true",
            signal.operation_id,
            shop,
            request,
        )
        if is_new:
            transaction.publish(shop, signal)
            return None
        (stored,) = await transaction.sql.fetch(
            "SELECT shop, request, receipt FROM operations WHERE id = $1", signal.operation_id
        )
    if (stored["shop"], stored["request"]) != (shop, request):
        raise HTTPException(409, "operation_id: already used for another command")
    receipt: str | None = stored["receipt"]
    return receipt
