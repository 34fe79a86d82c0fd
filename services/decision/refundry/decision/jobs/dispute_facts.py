"""Reads what there is to know of a dispute. What does not answer is taken as it was last known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from refundry.connectors.backend import Backend, Inconclusive, OrderDetails, oldest_first
from refundry.connectors.disputes import DisputeFile
from refundry.connectors.http import Unavailable
from refundry.contracts.disputes import DisputeFacts, DisputeRecord
from refundry.contracts.orders import Order, OrderChangeMade
from refundry.contracts.payouts import PayoutStatus
from refundry.contracts.personal_data import PersonalData
from refundry.decision.domain.case import CasePayout
from refundry.decision.store import cases
from refundry.rules.days import day_of
from refundry.runtime.db.database import Sql


@dataclass(frozen=True)
class Gatherer:
    shop: str
    backend: Backend
    time_zone: str
    terms: Mapping[date, str]

    async def gather(
        self, sql: Sql, found: DisputeFile, known: DisputeFacts | None, *, patient: bool
    ) -> tuple[DisputeFacts, PersonalData]:
        """While `patient`, a part that has newly failed is waited for."""
        dispute = _completed(found.record, known, patient=patient)
        try:
            file = await _order_of(self.backend, dispute)
        except (Unavailable, Inconclusive) as error:
            if patient and isinstance(error, Unavailable):
                raise
            last = known or DisputeFacts(dispute=dispute, order=None)
            return last.model_copy(
                update={"dispute": dispute, "order_unread": True}
            ), PersonalData()
        if file is None:
            return DisputeFacts(dispute=dispute, order=None), PersonalData()
        bought_on = day_of(file.order.settled[0].at, self.time_zone)
        facts = DisputeFacts(
            dispute=dispute,
            order=with_our_deeds(file.order, await self._payouts(sql, file.order)),
            tracked=any(parcel.number for parcel in file.parcels),
            terms_of=max((day for day in self.terms if day <= bought_on), default=None),
        )
        details = {"line_names": file.line_names, "parcels": file.parcels, "email": file.email}
        return facts, PersonalData.model_validate(details | {"shipped_to": found.shipped_to})

    async def _payouts(self, sql: Sql, order: Order) -> list[CasePayout]:
        # The table does not tell a success from a failure. The case does.
        rows = await sql.fetch(
            "SELECT id, case_id FROM payouts WHERE shop = $1 AND order_key = upper($2) "
            "AND status IN ('unresolved', 'resolved') AND action <> 'refund'",
            *(self.shop, order.id),
        )
        return [
            payout
            for payout_id, case_id in rows
            for payout in (await cases.peek(sql, case_id)).case.payouts
            if payout.command.payout_id == payout_id
        ]


def with_our_deeds(order: Order, payouts: Sequence[CasePayout]) -> Order:
    """A shop may keep no record on the order of what we did: Shopify keeps none of a reshipment."""
    listed = {name for deed in order.deeds for name in (deed.id, deed.key) if name}
    ours = [
        OrderChangeMade(
            id=deed.provider_id or deed.key,
            action=deed.action,
            at=payout.command.issued_at,
            key=deed.key,
        )
        for payout in payouts
        if (deed := payout.result.deed)
        and deed.status is PayoutStatus.SUCCEEDED
        and listed.isdisjoint((deed.key, deed.provider_id))
    ]
    return order.model_copy(update={"deeds": oldest_first([*order.deeds, *ours])})


async def owner_of(dispute_id: str, shops: Mapping[str, Backend], *, patient: bool) -> str | None:
    """Of the shops that can see a dispute, the one whose order lists its payment.

    Failing that, one whose orders cannot be read, and then any. Ties go to the first by name.
    """
    ranked = []
    for name, backend in shops.items():
        found = None
        try:
            found = await backend.disputes.read(dispute_id) if backend.disputes else None
            if found:
                dispute = _completed(found.record, None, patient=patient)
                ranked.append((0 if await _order_of(backend, dispute) else 2, name))
        except (Unavailable, Inconclusive) as error:
            if patient and isinstance(error, Unavailable):
                raise
            ranked += [(1, name)] if found else []
    return min(ranked)[1] if ranked else None


async def _order_of(backend: Backend, dispute: DisputeRecord) -> OrderDetails | None:
    """The order is believed only if it lists the payment."""
    file = await backend.order(dispute.order) if dispute.order else None
    paid_by = [payment.id for payment in file.order.settled] if file else []
    return file if paid_by and dispute.payment_id in (None, *paid_by) else None


def _completed(
    dispute: DisputeRecord, known: DisputeFacts | None, *, patient: bool
) -> DisputeRecord:
    last = known.dispute if known else None
    gives = {"charge": ("order", "checks_passed"), "evidence": ("submissions",)}
    unread = [part for part in dispute.unread if part in gives]
    if patient and (new := set(unread) - set(last.unread if last else ())):
        raise Unavailable(f"the dispute's {min(new)} could not be read")
    kept = {name: getattr(last, name) for part in unread for name in gives[part] if last}
    return dispute.model_copy(update=kept)
