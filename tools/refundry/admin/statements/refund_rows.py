"""Turns one data row of a statement into the refund that it reports."""

from collections.abc import Callable
from datetime import datetime
from typing import TypeVar

from refundry.admin.statements import identifiers, row_types
from refundry.admin.statements.amounts import AmountParser, is_negative
from refundry.admin.statements.cells import InvalidCell
from refundry.admin.statements.currencies import UnknownCurrency
from refundry.admin.statements.dates import DateParser
from refundry.admin.statements.identifiers import STRIPE_PAYMENTS, STRIPE_REFUNDS
from refundry.admin.statements.layouts import Layout, Provider
from refundry.contracts.money import Money
from refundry.contracts.orders import RefundStatus
from refundry.contracts.reconciliation import ReportedRefund

T = TypeVar("T")


class RefundRowParser:
    """Parses data rows. When it raises `InvalidCell`, `column` is the one that it was reading."""

    def __init__(
        self, layout: Layout, amounts: AmountParser, dates: DateParser, currency: str | None
    ):
        self._layout = layout
        self._amounts = amounts
        self._dates = dates
        self._currency = layout.header_currency or currency or ""
        self._id_column = layout.any_id if layout.refund_id is None else layout.refund_id
        # Nothing in such a file says that it lists refunds, and only refunds.
        self._unlabelled = layout.type is layout.category is layout.refund_id is None
        self._negative: bool | None = None
        self.column = 0

    def read(self, cells: list[str]) -> ReportedRefund | str:
        """Returns the row's refund, or else the code of its type."""
        self.column = self._layout.at
        at = self._dates.read(cells[self.column])
        kind = self._kind(cells)
        if kind in (row_types.REFUND, row_types.REFUND_FAILURE):
            return self._refund(cells, at, failed=kind == row_types.REFUND_FAILURE)
        return kind

    def _kind(self, cells: list[str]) -> str:
        layout = self._layout
        category = layout.category
        if category is not None and (layout.type is None or cells[category].strip()):
            self.column = category
            return row_types.parse_type(cells[category], layout.provider)
        if layout.type is None:
            return row_types.REFUND
        self.column = layout.type
        kind = row_types.parse_type(cells[layout.type], layout.provider)
        # Without categories, Stripe lists the money of a failed refund as an adjustment to it.
        source = "" if layout.source is None else cells[layout.source]
        if kind == row_types.ADJUSTMENT and source.strip().startswith(STRIPE_REFUNDS):
            if is_negative(cells[layout.amount]):
                raise InvalidCell(
                    "an adjustment takes money for a refund; use the itemised balance report,"
                    " which says why"
                )
            return row_types.REFUND_FAILURE
        return kind

    def _refund(self, cells: list[str], at: datetime, *, failed: bool) -> ReportedRefund:
        layout = self._layout
        refund_id = self._cell(cells, self._id_column, identifiers.reference)
        payment_id = self._cell(cells, layout.payment_id, identifiers.reference)
        if source := self._cell(cells, layout.source, identifiers.reference):
            if source.startswith(STRIPE_REFUNDS):
                refund_id = source
            elif source.startswith(STRIPE_PAYMENTS):
                payment_id = payment_id or source
            else:
                raise InvalidCell("a refund's source is neither a refund nor a charge; correct it")
        amount, in_settlement_currency = self._amount(cells)
        if self._unlabelled:
            self._refuse_payments(cells, refund_id, amount)
        if failed:
            status = RefundStatus.FAILED
        else:
            status = (
                self._cell(cells, layout.status, row_types.parse_status) or RefundStatus.SUCCEEDED
            )
        return ReportedRefund(
            id=refund_id,
            key=self._cell(cells, layout.key, identifiers.key),
            payment_id=payment_id,
            order=self._cell(cells, layout.order, identifiers.order),
            amount=amount,
            in_settlement_currency=in_settlement_currency,
            status=status,
            at=at,
        )

    def _amount(self, cells: list[str]) -> tuple[Money, bool]:
        layout = self._layout
        if layout.paid is not None and layout.paid_currency is not None:
            paid = cells[layout.paid]
            if paid.strip():
                return self._money(cells, layout.paid, layout.paid_currency), False
        amount = self._money(cells, layout.amount, layout.currency)
        if layout.header_currency not in (None, amount.currency):
            raise InvalidCell(f"the row is in {amount.currency}, unlike this header; correct one")
        return amount, layout.provider is not Provider.OTHER

    def _money(self, cells: list[str], amount: int, currency: int | None) -> Money:
        self.column = amount
        stated = self._currency if currency is None else cells[currency]
        try:
            return self._amounts.read(cells[amount], stated)
        except UnknownCurrency:
            self.column = amount if currency is None else currency
            raise

    def _refuse_payments(self, cells: list[str], row_id: str | None, amount: Money) -> None:
        fix = 'add a "type" column, or keep only the refunds'
        if amount:
            negative = is_negative(cells[self._layout.amount])
            if self._negative not in (None, negative):
                raise InvalidCell(f"amounts have both signs, so some may be payments; {fix}")
            self._negative = negative
        if row_id and self._id_column is not None and row_id.startswith((*STRIPE_PAYMENTS, "pi_")):
            self.column = self._id_column
            raise InvalidCell(f"the id is that of a payment; {fix}")

    def _cell(self, cells: list[str], column: int | None, read: Callable[[str], T]) -> T | None:
        if column is None:
            return None
        self.column = column
        return read(cells[column])
