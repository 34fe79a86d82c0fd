"""Each provider's own export: which of its rows are refunds that the shop made."""

import csv
import gzip
import json
from datetime import UTC, datetime, time

import openpyxl
import pytest
from typer.testing import CliRunner

from refundry.admin.statements.reading import Statement
from refundry.cli.main import app
from refundry.contracts.documents import BadInput
from refundry.contracts.money import Money
from refundry.contracts.reconciliation import ReportedRefund

KEY = "po_0123456789abcdef01234567.0"
ACTIVITY = (
    "Date,Time,TimeZone,Type,Status,Currency,Gross,Transaction ID,Reference Txn ID,"
    "Invoice Number,Balance Impact\n"
)
ADYEN = (
    "Psp Reference,Merchant Reference,Creation Date,TimeZone,Type,Modification Reference,"
    "Gross Currency,Gross Debit (GC),Gross Credit (GC),Modification Merchant Reference\n"
)
RECORDED = {
    "paypal-activity.csv": "Refunds: none\nRows: 5.",
    "paypal-statement-sales-only.csv": "Refunds: none\nRows: 3.",
    "adyen-settlement-details.csv": "Refunds, succeeded: 6 for 1091.95 USD\nRows: 11.",
}


def paypal(kind="Payment Refund", gross="-20.00", *, at="09:30:00,PST", invoice="1001", impact=""):
    return f"13/03/2026,{at},{kind},Completed,USD,{gross},1AB,2CD,{invoice},{impact}\n"


def adyen(kind="Refunded", gross="20,", id_="8815000000000022"):
    return f"PSP1,1001,2026-03-13 18:30:00,CET,{kind},{id_},USD,{gross},{KEY}\n"


def made(**fields):
    usual = {"amount": Money.of("20", "USD"), "at": datetime(2026, 3, 13, 17, 30, tzinfo=UTC)}
    return ReportedRefund(**usual | fields)


@pytest.fixture
def read(tmp_path):
    """Returns the refunds and the statement, of a text or of a workbook's rows."""

    def read(content, encoding="utf-8"):
        path = tmp_path / "statement"
        if isinstance(content, str):
            path.write_text(content, encoding)
        else:
            book = openpyxl.Workbook()
            for row in content:
                book.active.append(row)
            book.save(path)
        statement = Statement(path)
        return list(statement.refunds()), statement

    return read


@pytest.mark.parametrize("name", RECORDED)
def test_a_recorded_file_is_read_the_same_in_another_locale(outside, read, name):
    path = outside(f"recorded/payments/{name}")
    shown = CliRunner().invoke(app, ["reconcile", "--check", "--statement", str(path)])
    assert shown.stdout.startswith(RECORDED[name])

    def in_german(cell):
        for layout in ("%Y-%m-%d %H:%M:%S", "%d/%m/%Y" if "activity" in name else "%m/%d/%Y"):
            try:
                at = datetime.strptime(cell, layout)  # noqa: DTZ007
            except ValueError:
                continue
            return f"{at:%d.%m.%Y %H:%M:%S}".removesuffix(" 00:00:00")
        return cell.replace(".", ",")

    original = Statement(path)
    refunds = list(original.refunds())
    rows = [list(map(in_german, row)) for row in csv.reader(path.read_text().splitlines())]
    text = "".join(";".join(row) + "\r\n" for row in rows)
    for again, statement in (read(text, "cp1252"), read(text, "utf-16"), read(rows)):
        assert (again, statement.skipped) == (refunds, original.skipped)
        assert statement.covers == original.covers


def test_of_paypals_activity_only_money_sent_back_by_the_shop_is_a_refund(read):
    others = {
        "payment": paypal("Express Checkout Payment", "-9.00"),
        "refund_received": paypal(gross="20.00"),
        "conversion": paypal("General Currency Conversion"),
        "hold": paypal("Reversal of General Account Hold"),
        "dispute": paypal("Hold on Balance for Dispute Investigation"),
        "reversal": paypal("Payment Reversal"),
        "fee_refund": paypal("Fee Refund"),
        "memo": paypal(impact="Memo"),
        "other": paypal("Something New", "3.00"),
    }
    refunds, statement = read(ACTIVITY + paypal(impact="Debit") + "".join(others.values()))
    assert refunds == [made(id="1AB", payment_id="2CD", order="1001")]
    assert (statement.skipped, statement.gateway) == (dict.fromkeys(others, 1), "paypal")


def test_paypals_monthly_statement_has_the_type_as_its_description(read):
    refunds, statement = read(
        "Date,Time,Time Zone,Description,Currency,Gross,Transaction ID,Invoice ID,"
        "Reference Txn ID\n"
        "3/1/2026,08:00:00,America/Los_Angeles,Express Checkout Payment,USD,20.00,2CD,1001,\n"
        "3/13/2026,10:30:00,America/Los_Angeles,Payment Refund,USD,20.00 DR,1AB,For Ann,2CD\n"
    )
    assert refunds == [made(id="1AB", payment_id="2CD")]
    assert statement.covers.start == datetime(2026, 3, 1, 16, tzinfo=UTC)


@pytest.mark.parametrize(
    "at", ["5:30:00 PM,GMT", "18:30,GMT+01:00", "0.7291666667,UTC", "18:30:00,Europe/Paris"]
)
def test_a_time_and_zone_in_cells_of_their_own_are_used(read, at):
    assert read(ACTIVITY + paypal(at=at))[0][0].at == made().at


def test_a_workbooks_date_and_time_cells_are_joined(read):
    header, row = csv.reader([ACTIVITY.strip(), paypal().strip()])
    row[:2] = made().at.date(), time(9, 30)
    assert read([header, row])[0][0].at == made().at


def test_adyens_refunds_are_debits_and_their_failures_credits(read):
    refunds, statement = read(
        ADYEN
        + adyen("Settled", ",20")
        + adyen("Chargeback")
        + adyen("MiscCosts", ",", "Costs of March")
        + "".join(adyen(kind) for kind in ("Refunded", "RefundedExternallyWithInfo"))
        + "".join(adyen(k, ",20") for k in ("RefundedReversed", "RefundFailed", "RefundNotCleared"))
    )
    ids = {"id": "8815000000000022", "payment_id": "PSP1", "order": "1001", "key": KEY}
    assert refunds == [made(**ids)] * 2 + [made(**ids, status="failed")] * 3
    assert (statement.gateway, statement.covers) == ("adyen", None)


def test_long_ids_in_a_workbook_are_kept_if_the_column_shows_that_none_was_rounded(read):
    def saved(*ids):
        rows = list(csv.reader((ADYEN + adyen() * len(ids)).splitlines()))
        for row, id_ in zip(rows[1:], ids, strict=True):
            row[5] = id_
        return [refund.id for refund in read(rows)[0]]

    assert saved(8815000000000020, 8815000000000033) == ["8815000000000020", "8815000000000033"]
    assert saved("8.815.000.000.000.033", "8815000000000033.0") == ["8815000000000033"] * 2
    with pytest.raises(BadInput, match="rounded number"):
        saved(8815000000000020, 8815000000000030)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ACTIVITY + paypal("Rückzahlung"), "may be a refund"),
        (ACTIVITY + paypal(gross="20.00", impact="Debit"), "sign says otherwise"),
        (ACTIVITY + paypal(gross=""), "has no amount"),
        (ACTIVITY + paypal(at="noon,PST"), r"column B \(Time\): not a time"),
        (ACTIVITY + paypal(invoice="1.23457E+15"), "rounded number"),
        (ACTIVITY.replace("Type", "Name") + paypal(), "no Type column"),
        (ADYEN + adyen("SentForRefund"), "may be a refund"),
        (ADYEN + adyen(gross=",20"), "has no amount"),
        (ADYEN + adyen(id_="8.815E+15"), "rounded number"),
        (ADYEN + "".join(adyen(id_=f"88150000000000{n}0") for n in range(6)), "rounded number"),
    ],
)
def test_what_cannot_be_told_is_refused_with_the_cause(read, text, cause):
    with pytest.raises(BadInput, match=cause):
        read(text)


def test_the_export_of_one_stripe_payout_may_name_a_refund_or_its_charge(read):
    refunds, statement = read(
        "Type,ID,Created,Amount,Currency,Converted Amount,Fees,Net,Converted Currency\n"
        "Charge,ch_1,2026-03-13 17:30,20.00,usd,18.00,1.00,17.00,eur\n"
        "Refund,re_1,2026-03-13 17:30,-20.00,usd,-18.00,0.00,-18.00,eur\n"
        "Refund,ch_2,2026-03-13 17:30,-20.00,usd,-18.00,0.00,-18.00,eur\n"
    )
    assert (refunds, statement.gateway) == ([made(id="re_1"), made(payment_id="ch_2")], "stripe")


def test_a_charges_id_is_never_taken_for_a_refunds(read):
    refunds, _ = read("type,id,date,amount\nrefund,ch_2,2026-03-13 17:30,USD 20\n")
    assert refunds == [made(payment_id="ch_2")]


def test_every_payout_type_in_shopifys_schema_is_read_and_only_two_are_about_refunds(outside, read):
    with gzip.open(outside("specs/shopify-admin-2026-10.json.gz")) as file:
        types = json.load(file)["data"]["__schema"]["types"]
    (enum,) = (one for one in types if one["name"] == "ShopifyPaymentsTransactionType")
    names = [value["name"] for value in enum["enumValues"]]
    for spell in (str.lower, lambda name: name.replace("_", " ").capitalize()):
        rows = "".join(f"2026-03-13,{spell(name)},{name},-1,-1,USD\n" for name in names)
        refunds, statement = read("Transaction Date,Type,Order,Amount,Net,Currency\n" + rows)
        found = {refund.order: refund.status for refund in refunds}
        assert found == {"REFUND": "succeeded", "REFUND_FAILURE": "failed"}
        assert statement.skipped.total() == len(names) - 2
