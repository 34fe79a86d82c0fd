"""Turns one data row of a statement into the refund that it reports."""

from collections.abc import Callable
from datetime import datetime, time
from typing import TypeVar

from refundry.admin.statements import identifiers, row_types
from refundry.admin.statements.amounts import AmountParser, is_amount, is_negative
from refundry.admin.statements.cells import InvalidCell, clean_text
from refundry.admin.statements.currencies import UnknownCurrency
from refundry.admin.statements.date_formats import parse_clock, parse_zone
from refundry.admin.statements.dates import DateParser
from refundry.admin.statements.identifiers import STRIPE_PAYMENTS, STRIPE_REFUNDS, LongIds
from refundry.admin.statements.layouts import Layout, Provider, normalise_words
from refundry.contracts.money import Money
from refundry.contracts.orders import RefundStatus
from refundry.contracts.reconciliation import ReportedRefund

T = TypeVar("T")


class RefundRowParser:
    """Parses data rows. When it raises `InvalidCell`, `column` is the one that it was reading."""

    def __init__(
        self,
        layout: Layout,
        amounts: AmountParser,
        dates: DateParser,
        currency: str | None,
        *,
        only_refunds: bool,
    ) -> None:
        self._layout = layout
        self._amounts = amounts
        self._dates = dates
        self._currency = layout.header_currency or currency or ""
        self._id_column = layout.any_id if layout.refund_id is None else layout.refund_id
        self._ids = {c: LongIds() for c in (self._id_column, layout.payment_id) if c is not None}
        self._untyped = layout.type is layout.category is None
        # "Refund Amount" or "Date Refunded" says what each row with a value there is.
        telling = (layout.headers[c] for c in (layout.at, layout.amount))
        self._only_refunds = only_refunds or "refund" in normalise_words(" ".join(telling))
        self._negative: bool | None = None
        self.column = 0

    def observe(self, row: int, cells: list[str]) -> None:
        """Notes what a row shows about the way in which the whole file is written."""
        layout = self._layout
        self._dates.observe(row, cells[layout.at])
        for column in (layout.amount, layout.credit, layout.paid, layout.fee, layout.net):
            if column is not None:
                self._amounts.observe(row, cells[column])
        for column, ids in self._ids.items():
            ids.observe(cells[column])

    def read(self, cells: list[str]) -> ReportedRefund | str:
        """Returns the row's refund, or else the code of its type."""
        clock = self._cell(cells, self._layout.clock, _clock)
        zone = self._cell(cells, self._layout.zone, parse_zone)
        self.column = self._layout.at
        at = self._dates.read(cells[self.column], clock, zone)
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
        if layout.provider is Provider.PAYPAL:
            return self._paypal_kind(cells)
        # Adyen's fees, corrections and payouts have no gross amount.
        debited = layout.provider is not Provider.ADYEN or bool(cells[layout.amount].strip())
        kind = row_types.parse_type(cells[layout.type], layout.provider, may_be_refund=debited)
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

    def _paypal_kind(self, cells: list[str]) -> str:
        """A PayPal account also buys. Only the sign tells a refund made from one received."""
        layout = self._layout
        gross = cells[layout.amount]
        came_in = is_amount(gross) and not is_negative(gross)
        kind = row_types.parse_type(cells[self.column], layout.provider, may_be_refund=not came_in)
        if kind != row_types.REFUND:
            return kind
        impact = self._cell(cells, layout.impact, normalise_words)
        if impact == "memo":
            return "memo"
        if impact == ("debit" if came_in else "credit"):
            raise InvalidCell("the amount's sign says otherwise; use the file as it was exported")
        return row_types.REFUND_RECEIVED if came_in else kind

    def _refund(self, cells: list[str], at: datetime, *, failed: bool) -> ReportedRefund:
        layout = self._layout
        refund_id, payment_id = self._id(cells, self._id_column), self._id(cells, layout.payment_id)
        key = self._cell(cells, layout.key, identifiers.key)
        if self._untyped:
            self._require_a_refund(refund_id, key)
        elif refund_id and refund_id.startswith(STRIPE_PAYMENTS):
            refund_id, payment_id = None, payment_id or refund_id
        if source := self._cell(cells, layout.source, identifiers.reference):
            if source.startswith(STRIPE_REFUNDS):
                refund_id = source
            elif source.startswith(STRIPE_PAYMENTS):
                payment_id = payment_id or source
            else:
                raise InvalidCell("a refund's source is neither a refund nor a charge; correct it")
        amount, in_settlement_currency = self._amount(cells, failed=failed)
        if failed:
            status = RefundStatus.FAILED
        else:
            status = (
                self._cell(cells, layout.status, row_types.parse_status) or RefundStatus.SUCCEEDED
            )
        if amount and status is not RefundStatus.FAILED:
            self._require_one_sign(cells)
        order = self._cell(cells, layout.order, identifiers.order)
        return ReportedRefund(
            id=refund_id,
            key=key,
            payment_id=payment_id,
            order=order or self._cell(cells, layout.invoice, identifiers.invoice),
            amount=amount,
            in_settlement_currency=in_settlement_currency,
            status=status,
            at=at,
        )

    def _amount(self, cells: list[str], *, failed: bool) -> tuple[Money, bool]:
        layout = self._layout
        if failed and layout.credit is not None:
            return self._money(cells, layout.credit, layout.currency), False
        if layout.paid is not None and layout.paid_currency is not None:
            paid = cells[layout.paid]
            if paid.strip():
                return self._money(cells, layout.paid, layout.paid_currency), False
        amount = self._money(cells, layout.amount, layout.currency)
        if layout.header_currency not in (None, amount.currency):
            raise InvalidCell(f"the row is in {amount.currency}, unlike this header; correct one")
        return amount, layout.provider in (Provider.STRIPE, Provider.SHOPIFY)

    def _money(self, cells: list[str], amount: int, currency: int | None) -> Money:
        self.column = amount
        stated = self._currency if currency is None else cells[currency]
        try:
            return self._amounts.read(cells[amount], stated)
        except UnknownCurrency:
            self.column = amount if currency is None else currency
            raise

    def _require_a_refund(self, row_id: str | None, key: str | None) -> None:
        """Refuses a row without a type, unless something else shows that it is a refund."""
        self.column = self._layout.amount if self._id_column is None else self._id_column
        if row_id and row_id.startswith((*STRIPE_PAYMENTS, "pi_")):
            raise InvalidCell('the id is that of a payment; add a "type" column')
        named = row_id and (self._layout.refund_id is not None or row_id.startswith(STRIPE_REFUNDS))
        if not (self._only_refunds or named or key):
            raise InvalidCell(
                'nothing shows that this row is a refund; add a "type" column, or pass'
                " --only-refunds if every row is one"
            )

    def _require_one_sign(self, cells: list[str]) -> None:
        self.column = self._layout.amount
        negative = is_negative(cells[self.column])
        if self._negative not in (None, negative):
            raise InvalidCell(
                "amounts have both signs, so some may be payments, or refunds that were received;"
                ' give those the type "other", or remove them'
            )
        self._negative = negative

    def _id(self, cells: list[str], column: int | None) -> str | None:
        return None if column is None else self._cell(cells, column, self._ids[column].reference)

    def _cell(self, cells: list[str], column: int | None, read: Callable[[str], T]) -> T | None:
        if column is None:
            return None
        self.column = column
        return read(cells[column])


def _clock(cell: str) -> time | None:
    clock = parse_clock(cell)
    if clock is None and clean_text(cell):
        raise InvalidCell("not a time of day; write it like 14:05:00")
    return clock
