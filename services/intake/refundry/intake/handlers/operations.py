"""Operators' commands: each is made under a named token, and answered with decision's receipt."""

import hashlib
import hmac
from typing import Self

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import Field, model_validator

from refundry.contracts.base import Name, OrderNumber, ShopId, ZendeskId
from refundry.contracts.codes import Action, Operation, OperationReason
from refundry.contracts.documents import Section
from refundry.contracts.operations import Correction, Coverage, OperationAsked, Receipt
from refundry.contracts.reconciliation import ReportedRefund, StatementPage
from refundry.intake.handlers.bodies import parse, read_body, storing
from refundry.runtime.config.fingerprints import Fingerprints
from refundry.runtime.config.settings import Settings
from refundry.runtime.db.database import Database, Transaction

_OBJECTS = {
    Operation.RESET_ORDER: "order",
    Operation.CORRECT: "correction",
    Operation.RESOLVE_BREAK: "break_id",
    Operation.ACCEPT_AUTONOMY: "action",
    Operation.ERASE: "email",
}
_FOR_OWNERS = {
    Operation.CORRECT: "correct the ledger",
    Operation.ACCEPT_AUTONOMY: "accept lighter oversight",
    Operation.ERASE: "erase a customer",
}
_LONGEST_PERIOD_DAYS = 366


class OperationRequest(Section):
    """The caller chooses the id, so that it can repeat the request until the receipt has come."""

    operation_id: Name
    shop: ShopId
    operation: Operation
    reason: OperationReason
    order: OrderNumber | None = None
    ticket_id: ZendeskId | None = None
    correction: Correction | None = None
    coverage: Coverage | None = None
    break_id: Name | None = None
    action: Action | None = None
    email: str | None = Field(default=None, pattern="@", max_length=320, repr=False)

    @model_validator(mode="after")
    def _has_its_object(self) -> Self:
        if (needed := _OBJECTS.get(self.operation)) and getattr(self, needed) is None:
            raise ValueError(f"{needed}: missing")
        if self.coverage and (last := self.coverage.last_day or self.coverage.first_day):
            first = self.coverage.first_day
            if not (first and 0 <= (last - first).days < _LONGEST_PERIOD_DAYS):
                raise ValueError("give a first day that is at most a year before the last")
            if not 2000 <= first.year < 3000:
                raise ValueError("the first day is not in this millennium")
        whole_shop = self.operation in (Operation.PAUSE, Operation.RESUME)
        if whole_shop and (self.order or self.ticket_id):
            raise ValueError(f"{self.operation} applies to a whole shop, not an order or ticket")
        if self.operation is Operation.ERASE and (self.order or self.ticket_id):
            raise ValueError("the record of an erasure must not name an order or ticket")
        return self


class PageRequest(Section):
    """Some rows of a statement, for the `reconcile` command that will have the same id."""

    operation_id: Name
    shop: ShopId
    page: int = Field(ge=0, lt=2**31)
    rows: tuple[ReportedRefund, ...] = Field(min_length=1)


def operation_routes(settings: Settings, database: Database) -> APIRouter:
    router, fingerprints = APIRouter(), Fingerprints(settings)

    def require_shop(shop: str) -> None:
        if shop not in settings.shops:
            raise HTTPException(422, f"shop: not one of {', '.join(settings.shops)}")

    @router.post("/operations")
    async def operate(request: Request) -> Response:
        operator = _operator(settings, request.headers.get("authorization", ""))
        asked = parse(await read_body(request), OperationRequest)
        require_shop(asked.shop)
        if (act := _FOR_OWNERS.get(asked.operation)) and not settings.operators[operator].owner:
            raise HTTPException(403, f"only an operator with `owner = true` may {act}")
        details = asked.model_dump(exclude={"shop", "email"})
        signal = OperationAsked(operator=operator, customer=fingerprints.of(asked.email), **details)
        async with storing():
            receipt = await _store(database, asked.shop, signal)
        return Response(receipt, 200 if receipt else 202, media_type="application/json")

    @router.post("/operations/pages")
    async def take_page(request: Request) -> Response:
        _operator(settings, request.headers.get("authorization", ""))
        sent = parse(await read_body(request), PageRequest)
        require_shop(sent.shop)
        async with storing(), database.transaction() as transaction:
            page = StatementPage(run_id=sent.operation_id, page=sent.page, rows=sent.rows)
            transaction.publish(sent.shop, page)
        return Response(status_code=202)

    return router


async def keep_receipt(transaction: Transaction, shop: str, answer: Receipt) -> None:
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
    request = signal.model_dump_json(exclude={"customer"})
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
