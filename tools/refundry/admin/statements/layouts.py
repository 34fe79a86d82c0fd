"""Recognises an export by its header, and says which column holds what."""

import re
import unicodedata
from dataclasses import dataclass
from enum import Enum

from refundry.admin.statements import currencies
from refundry.admin.statements.cells import InvalidCell

EXPECTED = (
    "expected Stripe's balance report or balance export, Shopify's payout transactions, PayPal's"
    " activity or monthly statement in English, Adyen's settlement details, or the columns"
    " refund_id, payment_id, order, reference, amount, currency, status, created_at"
)


class Provider(Enum):
    """Who made a file. The value is the name of its gateway."""

    STRIPE = "stripe"
    SHOPIFY = "shopify_payments"
    PAYPAL = "paypal"
    ADYEN = "adyen"
    OTHER = None


class NotAHeader(Exception):
    """A row is not a header. `matched_columns` ranks such rows, to report the nearest miss."""

    def __init__(self, cause: str, matched_columns: float) -> None:
        super().__init__(cause)
        self.matched_columns = matched_columns


@dataclass(frozen=True, slots=True)
class Layout:
    """Which column, counted from 0, holds what.

    `paid` is in the customer's own currency. `credit` is money that came in, where `amount` is only
    what went out. `invoice` is the shop's own text about a payment, often its order number.
    """

    provider: Provider
    row: int
    headers: list[str]
    in_utc: bool
    header_currency: str | None
    at: int
    amount: int
    clock: int | None = None
    zone: int | None = None
    credit: int | None = None
    impact: int | None = None
    currency: int | None = None
    paid: int | None = None
    paid_currency: int | None = None
    fee: int | None = None
    net: int | None = None
    category: int | None = None
    type: int | None = None
    status: int | None = None
    refund_id: int | None = None
    any_id: int | None = None
    source: int | None = None
    payment_id: int | None = None
    order: int | None = None
    invoice: int | None = None
    key: int | None = None

    def column(self, index: int) -> str:
        """Names a column as a spreadsheet shows it, like `D (Amount)`."""
        from openpyxl.utils import get_column_letter  # Slow to import, and only errors need it.

        letters = get_column_letter(index + 1)
        return f"{letters} ({' '.join(self.headers[index].split()):.40})"


def normalise_words(text: str) -> str:
    """Returns text in lower case, without accents or punctuation."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return " ".join(re.findall(r"[^\W_]+", re.sub("[\u0300-\u036f]", "", letters)))


# For each meaning, the headers that have it. Where a file has several, the first is taken.
_KEY = "refund_metadata[refundry_key], refundry_key (metadata), refundry_key"
_COMMON = {"fee": "fee, fees", "net": "net, net amount", "currency": "currency"}
_HEADERS = {
    Provider.STRIPE: _COMMON
    | {
        "at": "created utc, created date utc, created, created date",
        "amount": "gross, amount",
        "paid": "customer facing amount",
        "paid_currency": "customer facing currency",
        "category": "reporting category",
        "type": "type",
        "refund_id": "refund id",
        "source": "source id, source",
        "payment_id": "charge id",
        "key": _KEY,
    },
    Provider.SHOPIFY: _COMMON
    | {
        "at": "transaction date utc, transaction date",
        "amount": "amount",
        "paid": "presentment amount",
        "paid_currency": "presentment currency",
        "type": "type",
        "order": "order, order name",
    },
    Provider.PAYPAL: _COMMON
    | {
        "at": "date",
        "clock": "time",
        "zone": "time zone",
        "amount": "gross, amount",
        "impact": "balance impact",
        "type": "type, description",
        "status": "status",
        "any_id": "transaction id",
        "payment_id": "reference txn id",
        "invoice": "invoice number, invoice id",
        "key": "custom number, custom field",
    },
    Provider.ADYEN: {
        "at": "creation date",
        "zone": "time zone",
        "amount": "gross debit gc",
        "credit": "gross credit gc",
        "currency": "gross currency",
        "net": "net credit nc",
        "type": "type",
        "any_id": "modification reference",
        "payment_id": "psp reference",
        "invoice": "merchant reference",
        "key": "modification merchant reference",
    },
    Provider.OTHER: _COMMON
    | {
        "at": ", ".join(
            f"{name} utc, {name}"
            for name in (
                *("refunded at", "refund date", "refunded date", "date refunded", "refunded on"),
                *("created at", "created", "created date", "creation date", "date created"),
                *("created on", "transaction date", "timestamp", "date time", "date"),
                *("processed at", "booking date", "datum", "fecha"),
            )
        ),
        "amount": "refund amount, refunded amount, amount refunded, amount, gross amount, gross,"
        " transaction amount, value, total, betrag, montant, importe, bedrag",
        "currency": "refund currency, currency, currency code, ccy, wahrung, devise, moneda",
        "type": "transaction type, record type, entry type, event type, type, kind, event,"
        " reporting category, typ, art, tipo",
        "status": "refund status, status, transaction status, state, result, statut, estado",
        "refund_id": "refund id, refund number, refund no",
        "any_id": "id, transaction id, txn id",
        "payment_id": "payment id, charge id, original transaction id, parent transaction id,"
        " capture id, payment reference",
        "order": "order, order name, order number, order no, order id, order reference,"
        " bestellnummer, commande, pedido",
        "key": f"{_KEY}, reference, refund reference, merchant reference, our reference, ref,"
        " idempotency key, referenz",
    },
}
_NAMES = {
    provider: {
        meaning: [normalise_words(name).replace(" ", "") for name in names.split(",")]
        for meaning, names in meanings.items()
    }
    for provider, meanings in _HEADERS.items()
}
_NEEDED = {
    "an amount": {"amount"},
    "a date": {"at"},
    "a refund id, payment id, order or reference": {
        *("refund_id", "any_id", "source", "payment_id", "order", "key")
    },
}
# Without one of each set, a provider's refunds cannot be found or matched.
_NEEDED_FROM = {
    Provider.STRIPE: {
        "reporting_category": {"category", "type"},
        "source_id": {"source", "refund_id", "payment_id", "key"},
    },
    Provider.PAYPAL: {"Type": {"type"}},
    Provider.ADYEN: {"Type": {"type"}, "Gross Currency": {"currency"}},
}
# A byte order mark, or a sign that the names above use, decoded with the wrong encoding.
_GARBLED = re.compile("\ufffd|ï»¿|â\u201a¬|Â£|[Ww]Ã[¤„]")
_WITH_CURRENCY = re.compile(r"(.+?)(?: in)? ([a-z]{3})")
_WITH_ZONE = re.compile(r"(.*(?:date|created|time).*?)\((?!utc\)|gmt\)).*\)", re.IGNORECASE)


def recognise(row: int, cells: list[str]) -> Layout:
    """Returns the layout that a header row describes, or raises `NotAHeader`."""
    parsed = [_name(cell) for cell in cells]
    names = [name for name, _ in parsed]
    _refuse_other_exports(set(names))
    provider = _provider(set(names))
    columns = {}
    for meaning, known in _NAMES[provider].items():
        if name := next((name for name in known if name in names), None):
            columns[meaning] = names.index(name)
    if provider is Provider.STRIPE and {"id", "amount", "currency", "convertedamount"} <= {*names}:
        # The export of one payout. Its amount is the customer's, and its id a refund or a charge.
        columns |= {"paid": columns["amount"], "paid_currency": columns["currency"]}
        columns.setdefault("source", names.index("id"))
    for header, meanings in _NEEDED_FROM.get(provider, {}).items():
        if {"at", "amount"} <= columns.keys() and not meanings & columns.keys():
            raise InvalidCell(f"no {header} column; export the report again with it ticked")
    if missing := [need for need, meanings in _NEEDED.items() if not meanings & columns.keys()]:
        _refuse_unsplit(cells)
        raise NotAHeader(f"no column for {', or for '.join(missing)}; {EXPECTED}", len(columns))
    if any(map(_GARBLED.search, cells)):
        # A column of amounts or currencies could be missed, and another read in its place.
        raise InvalidCell("a header is garbled by a mix of text encodings; type it again")
    layout = Layout(
        provider,
        row,
        cells,
        in_utc=names[columns["at"]].endswith("utc"),
        header_currency=parsed[columns["amount"]][1],
        **columns,
    )
    for meaning, first in columns.items():
        if meaning not in ("fee", "net") and names.count(names[first]) > 1:
            second = names.index(names[first], first + 1)
            raise InvalidCell(
                f"columns {layout.column(first)} and {layout.column(second)} mean the same;"
                " remove or rename one"
            )
    return layout


def _name(cell: str) -> tuple[str, str | None]:
    """Returns a header without case or spacing, and the currency in one like `Amount (EUR)`."""
    if len(cell) > 80:
        return "", None
    zoned = _WITH_ZONE.fullmatch(cell.strip())
    text = normalise_words(zoned[1] if zoned else cell.replace("€", " eur").replace("£", " gbp"))
    priced = _WITH_CURRENCY.fullmatch(text)
    if priced and priced[1].replace(" ", "") in _NAMES[Provider.OTHER]["amount"]:
        code = priced[2].upper()
        if currencies.is_code(code):
            return priced[1].replace(" ", ""), code
    return text.replace(" gmt", " utc").replace(" ", ""), None


def _provider(names: set[str]) -> Provider:
    if "balancetransactionid" in names or {"reportingcategory", "gross"} <= names:
        return Provider.STRIPE
    dated_as_stripe = names & {*_NAMES[Provider.STRIPE]["at"]}
    if {"type", "source"} <= names and dated_as_stripe and names & {"net", "createdutc"}:
        return Provider.STRIPE
    if {"type", "availableonutc"} <= names or {"type", "id", "created", "convertedamount"} <= names:
        return Provider.STRIPE
    if "grossdebitgc" in names:
        return Provider.ADYEN
    if "referencetxnid" in names or {"date", "time", "timezone", "transactionid"} <= names:
        return Provider.PAYPAL
    only_shopify = names & {"presentmentamount", "payoutstatus", "payoutdate", "cardbrand", "net"}
    only_plain = names & {"refundid", "paymentid", "reference", "status"}
    if {"transactiondate", "type", "order"} <= names and only_shopify and not only_plain:
        return Provider.SHOPIFY
    return Provider.OTHER


def _refuse_other_exports(names: set[str]) -> None:
    """Refuses exports of payments, in which each row would be taken for a refund."""
    if {"financialstatus", "refundedamount"} <= names:
        raise NotAHeader(
            "this is Shopify's orders export, which has no row for each refund;"
            " export the transactions under Finance > Payouts instead",
            matched_columns=100,
        )
    if {"amount", "amountrefunded"} <= names and not names & {"refundid", "reportingcategory"}:
        raise NotAHeader(
            "this is a payments export, with a row for each payment and none for each refund;"
            " from Stripe, export the itemised balance report or the balance transactions instead",
            matched_columns=100,
        )


def _refuse_unsplit(cells: list[str]) -> None:
    """Refuses a file that a spreadsheet has read, line by line, into its first column."""
    filled = [cell for cell in cells if cell.strip()]
    parts = re.split(r"[,;\t|]", filled[0]) if len(filled) == 1 else []
    known = {name for names in _NAMES[Provider.OTHER].values() for name in names}
    if sum(_name(part)[0] in known for part in parts) >= 3:
        raise NotAHeader(
            "all the headers are in one cell; split it with Text to Columns, or use the file"
            " as it was exported",
            # Below any real miss: every header looks like this at the wrong delimiter.
            matched_columns=1.5,
        )
