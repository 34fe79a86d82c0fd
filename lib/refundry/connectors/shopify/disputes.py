"""Shopify Payments' disputes. Its API takes a response's text, but no file, and cannot concede."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal

from pydantic import AwareDatetime, Field

from refundry.connectors.backend import Declined, Inconclusive
from refundry.connectors.disputes import DisputeFile, Disputes, Exhibit
from refundry.connectors.shopify.api import Connection, Node, ShopifyApi, quoted_time
from refundry.connectors.shopify.basics import Amount, Identified, UserError
from refundry.contracts.base import ORDER_NUMBER
from refundry.contracts.disputes import DisputeRecord, DisputeStatus
from refundry.contracts.money import Money

_STATUS = {
    "NEEDS_RESPONSE": DisputeStatus.NEEDS_RESPONSE,
    "UNDER_REVIEW": DisputeStatus.UNDER_REVIEW,
    "WON": DisputeStatus.WON,
    "CHARGE_REFUNDED": DisputeStatus.CLOSED,
    **dict.fromkeys(("LOST", "ACCEPTED", "PREVENTED"), DisputeStatus.LOST),
}
# A dispute does not list its own movements, so they are looked for around its beginning and end.
_NEAR = timedelta(days=1)
_MOST_PAGES = 200


class _Listed(Identified):
    status: str

    @property
    def standing(self) -> DisputeStatus:
        return _STATUS.get(self.status, DisputeStatus.UNKNOWN)


class _Evidence(Identified):
    submitted: bool


class _Order(Node):
    name: str
    test: bool
    shipping_address: dict[str, list[str]] | None = Field(repr=False)


class _Dispute(_Listed):
    type: str
    amount: Amount
    reason_details: dict[str, str]
    initiated_at: AwareDatetime
    finalized_on: AwareDatetime | None
    evidence_due_by: AwareDatetime | None
    dispute_evidence: _Evidence
    order: _Order | None


class _Signed(Node):
    amount: Decimal
    currency_code: str


class _Movement(Node):
    source_id: int | str | None
    source_type: str | None
    amount: _Signed
    fee: _Signed


class _Account(Node):
    balance_transactions: Connection[_Movement]


class _Updated(Node):
    user_errors: tuple[UserError, ...]


class ShopifyDisputes(Disputes):
    takes_key = False

    def __init__(self, api: ShopifyApi) -> None:
        self._api = api

    async def since(self, moment: datetime) -> dict[str, bool]:
        pages = self._api.pages(
            "ListDisputes", _Listed, search=f"initiated_at:>={quoted_time(moment)}"
        )
        return {one.number: one.standing.is_final async for page in pages for one in page}

    async def read(self, dispute_id: str) -> DisputeFile | None:
        if (found := await self._dispute(dispute_id)) is None:
            return None
        order, moved = found.order, await self._movements(found)

        def total(amounts: list[Decimal]) -> Money | None:
            return (
                Money.of(max(Decimal(0), sum(amounts, Decimal(0))), moved[0].amount.currency_code)
                if moved
                else None
            )

        record = DisputeRecord(
            id=found.number,
            payment_id=None,
            order=order.name if order and re.fullmatch(ORDER_NUMBER, order.name) else None,
            amount=found.amount.as_money(),
            reason=found.reason_details["reason"].lower().replace("cancelled", "canceled"),
            status=found.standing,
            inquiry=found.type == "INQUIRY",
            opened_at=found.initiated_at,
            due_at=found.evidence_due_by,
            submissions=int(found.dispute_evidence.submitted),
            withdrawn=total([-movement.amount.amount for movement in moved]),
            fees=total([movement.fee.amount for movement in moved]),
            takes_files=False,
        )
        address = order.shipping_address if order else None
        return DisputeFile(
            record, ", ".join(address["formatted"] if address else ()), not (order and order.test)
        )

    async def stage(self, dispute_id: str, text: str, exhibits: Sequence[Exhibit]) -> None:
        await self._update(dispute_id, {"uncategorizedText": text, "submitEvidence": False})

    async def submit(self, dispute_id: str, key: str) -> None:
        await self._update(dispute_id, {"submitEvidence": True})

    async def accept(self, dispute_id: str, key: str) -> None:
        """Nothing is sent. Unanswered, the dispute is lost at its deadline."""

    async def _update(self, dispute_id: str, changes: dict[str, object]) -> None:
        if (found := await self._dispute(dispute_id)) is None:
            raise Declined
        evidence = found.dispute_evidence.id
        if (
            await self._api.demand("UpdateEvidence", _Updated, id=evidence, input=changes)
        ).user_errors:
            raise Declined

    async def _dispute(self, dispute_id: str) -> _Dispute | None:
        global_id = f"gid://shopify/ShopifyPaymentsDispute/{dispute_id}"
        return await self._api.send("ReadDispute", _Dispute, id=global_id)

    async def _movements(self, dispute: _Dispute) -> list[_Movement]:
        first, last = dispute.initiated_at, dispute.finalized_on or dispute.initiated_at
        spans = [(first, last)] if last - first <= 2 * _NEAR else [(first, first), (last, last)]
        return [
            movement
            for start, end in spans
            for movement in await self._balance(start - _NEAR, end + _NEAR)
            if (movement.source_type, str(movement.source_id)) == ("DISPUTE", dispute.number)
        ]

    async def _balance(self, start: datetime, end: datetime) -> list[_Movement]:
        search, after = (
            f"processed_at:>={quoted_time(start)} processed_at:<{quoted_time(end)}",
            None,
        )
        found: list[_Movement] = []
        for _ in range(_MOST_PAGES):
            account = await self._api.demand("ListBalance", _Account, search=search, after=after)
            page = account.balance_transactions
            found += [movement for movement in page.nodes if movement.source_type == "DISPUTE"]
            if not page.page_info.has_next_page:
                return found
            after = page.page_info.end_cursor
        raise Inconclusive("the account has too many movements to search")
