"""Statements, as CSV and as workbooks."""

import io
import re
import zipfile
from datetime import UTC, datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from refundry.admin.statements.amounts import AmountParser
from refundry.admin.statements.cells import InvalidCell
from refundry.admin.statements.dates import DateParser
from refundry.admin.statements.reading import FormatHints, Statement
from refundry.contracts.documents import BadInput
from refundry.contracts.reconciliation import ReportedRefund
from tests.fuzz.mutation import edited, saved

DATES = ["2026-03-05T14:05:00+01:00", "13/03/26 2:05 pm", "Thu 5 March 2026", "46086.5", "20260305"]
DATES += ["1772719500", "2026年3月5日", "05.03.2026 14.05 Uhr MEZ"]
AMOUNTS = ["-1250.00", "1.250,00 €", "(USD 12,34,567.5)", "30,-", '="12.5"', "29.999999999999996"]
STATEMENTS = [
    "refund_id;created_at;amount;currency\nr1;2026-03-05;1,50;EUR\nr2;13.03.2026;2;EUR\nSum;;3,5;",
    (
        "sep=,\nRefunds in March\nrefund id,date,order,status,amount (USD)\n"
        '7,3/13/2026,#1001,failed,"1,250.00"\n'
    ),
    (
        "balance_transaction_id,created_utc,currency,gross,type,reporting_category,source_id,"
        "charge_id,refund_metadata[refundry_key]\n"
        "txn_1,2026-03-01 08:00:00,usd,90.00,charge,charge,"
        "ch_1,ch_1,\ntxn_2,2026-03-02 08:00:00,usd,-30.00,refund,refund,re_1,ch_1,"
        "po_0123456789abcdef01234567.0\n"
    ),
    (
        "Transaction Date,Type,Order,Amount,Fee,Net,Currency\n"
        "2026-03-05 10:00:00 -0500,refund,#1001,-5,0,-5,USD\n"
    ),
    (
        "Date,Time,TimeZone,Type,Currency,Gross,Transaction ID,Reference Txn ID,Invoice Number\n"
        "13/03/2026,09:00:00,Europe/Paris,Payment Refund,EUR,-5.00,1AB,2CD,1001\n"
    ),
    (
        "Psp Reference,Creation Date,TimeZone,Type,Gross Currency,Gross Debit (GC)\n"
        "8815000000000011,2026-03-05 10:00:00,CET,Refunded,EUR,5\n"
    ),
]
MARKS = [*',;\t"\n', "\r\n", ",,", "Total", "amount", "date", "sep=\n", *DATES, *AMOUNTS]
HINTS = st.builds(FormatHints, currency=st.sampled_from([None, "usd"]))


def workbook_parts():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["refund_id", "created_at", "amount", "currency"])
    book.active.append([7, datetime(2026, 3, 5, 14, 5), 12.5, "USD"])  # noqa: DTZ001
    book.active.append(["r2", "13/03/2026", "1.00", "USD"])
    book.save(file)
    with zipfile.ZipFile(file) as archive:
        return {
            name: archive.read(name).decode() for name in archive.namelist() if "docP" not in name
        }


PARTS = workbook_parts()
SHEET = "xl/worksheets/sheet1.xml"


@st.composite
def workbooks(draw):
    """Damaged inside the archive: in one value or attribute, or anywhere in one part."""
    name = draw(st.sampled_from([SHEET] * 30 + sorted(PARTS)))
    pieces = re.split(r'((?<=>)[^<]+|(?<= [rts]=")\w+)', PARTS[name])
    place = draw(st.sampled_from(range(len(pieces))))
    pieces[place] = draw(edited([pieces[place], "d", "b", "e"], [*"0123456789AZ", *DATES]))
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for part, text in (PARTS | {name: "".join(pieces)}).items():
            archive.writestr(part, text)
    return file.getvalue()


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "statement"


@pytest.mark.parametrize("text", STATEMENTS, ids=range(len(STATEMENTS)))
def test_the_samples_are_sound(file, text):
    file.write_text(text)
    assert list(Statement(file).refunds())


@given(
    st.one_of(saved(edited(STATEMENTS, MARKS)), saved(edited(STATEMENTS, MARKS)), workbooks()),
    HINTS,
)
def test_every_row_is_accounted_for_or_the_statement_is_refused_by_name(file, raw, hints):
    file.write_bytes(raw)
    statement = Statement(file, hints)
    try:
        refunds = list(statement.refunds())
    except BadInput as error:
        assert str(error).startswith(str(file))  # noqa: PT017 - it may also be accepted.
        return
    assert len(refunds) + statement.skipped.total() == statement.rows
    for refund in refunds:
        assert ReportedRefund.model_validate_json(refund.model_dump_json()) == refund


@given(edited(AMOUNTS, "0123456789., "), st.sampled_from([None, ".", ","]))
def test_an_amount_is_made_of_the_digits_in_its_cell(cell, decimal):
    try:
        money = AmountParser(decimal).read(cell, "EUR" if "€" in cell else "USD")
    except InvalidCell:
        return
    digits = "".join(str(int(digit)) for digit in re.findall(r"\d", cell)).lstrip("0")
    # One that a binary float left just short is rounded up.
    shown = (str(minor).strip("0") for minor in (money.minor, money.minor - 1))
    assert any(map(digits.startswith, shown))


@given(edited(DATES, [*"0123456789:/", " am", "Z", "+99"]), st.sampled_from([None, "dmy", "mdy"]))
def test_a_date_is_in_this_century_or_unreadable(cell, order):
    dates = DateParser(order, in_utc=False)
    dates.observe(1, cell)
    try:
        at = dates.read(cell)
    except InvalidCell:
        return
    assert at.tzinfo is UTC
    assert 1999 <= at.year <= 2100
