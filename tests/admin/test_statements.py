"""What a statement's rows mean, and what is refused."""

import re
import tracemalloc
import zipfile
from datetime import UTC, datetime

import openpyxl
import pytest

from refundry.admin.statements import workbook
from refundry.admin.statements.reading import FormatHints, Statement
from refundry.contracts.documents import BadInput
from refundry.contracts.money import Money
from refundry.contracts.reconciliation import Period, ReportedRefund

KEY = "po_0123456789abcdef01234567.0"
PLAIN = "refund_id;created_at;amount;currency\n"
COMMAS = "refund_id,created_at,currency,amount,note\n"
BALANCE = (
    "id,Type,Source,Amount,Fee,Net,Currency,Created (UTC),"
    "Customer Facing Amount,Customer Facing Currency,refundry_key (metadata)\n"
)


def march(day, hour=0, minute=0, second=0):
    return datetime(2026, 3, day, hour, minute, second, tzinfo=UTC)


def plain(*, amounts=("1.00",), dates=("2026-03-05",), currency="USD"):
    return PLAIN + "".join(f"r1;{at};{amount};{currency}\n" for at in dates for amount in amounts)


@pytest.fixture
def save(tmp_path):
    """Text or bytes become a file as they are, and lists of rows the sheets of a workbook."""

    def save(*content):
        path = tmp_path / "statement"
        if isinstance(content[0], list):
            book = openpyxl.Workbook()
            for number, rows in enumerate(content):
                sheet = book.create_sheet(f"S{number}")
                for row in rows:
                    sheet.append(row)
            book.save(path)
        else:
            path.write_bytes(content[0].encode() if isinstance(content[0], str) else content[0])
        return path

    return save


@pytest.fixture
def read(save):
    return lambda *content, **hints: list(Statement(save(*content), FormatHints(**hints)).refunds())


def test_stripes_itemised_report_is_classified_by_category_before_type(save):
    statement = Statement(
        save(
            "balance_transaction_id,created_utc,currency,gross,type,reporting_category,source_id,"
            "charge_id,refund_metadata[refundry_key]\n"
            "txn_1,2026-03-01 08:00:00,usd,90.00,charge,charge,ch_1,ch_1,\n"
            f"txn_2,2026-03-02 08:00:00,usd,-30.00,refund,refund,re_1,ch_1,{KEY}\n"
            "txn_3,2026-03-03 08:00:00,usd,30.00,adjustment,refund_failure,re_1,ch_1,call Ann\n"
            "txn_4,2026-03-04 08:00:00,usd,-5.00,refund,partial_capture_reversal,re_2,ch_1,\n"
        )
    )
    made = ReportedRefund(
        id="re_1",
        key=KEY,
        payment_id="ch_1",
        amount=Money.of("30", "USD"),
        in_settlement_currency=True,
        at=march(2, 8),
    )
    failed = made.model_copy(update={"key": None, "status": "failed", "at": march(3, 8)})
    assert list(statement.refunds()) == [made, failed]
    assert (statement.rows, statement.skipped) == (4, {"charge": 1, "partial_capture_reversal": 1})
    assert statement.covers == Period(start=march(1, 8), end=march(4, 8))


def test_stripes_balance_export_gives_what_the_customer_got_where_it_can(read):
    converted, settled, failed = read(
        BALANCE + f"txn_1,refund,re_1,-20.10,0,-20.10,usd,2026-03-02 08:00,-3000,jpy,{KEY}\n"
        "txn_2,payment_refund,py_2,-5.00,0,-5.00,usd,2026-03-02 08:00,,,\n"
        "txn_3,adjustment,re_1,20.10,0,20.10,usd,2026-03-02 08:00,,,\n"
    )
    assert (converted.amount, converted.key) == (Money.of("3000", "JPY"), KEY)
    assert not converted.in_settlement_currency
    assert (settled.id, settled.payment_id, settled.in_settlement_currency) == (None, "py_2", True)
    assert (failed.id, failed.status) == ("re_1", "failed")


def test_shopifys_payout_status_is_not_the_refunds(read):
    assert read(
        "Transaction Date,Type,Order,Payout Status,Amount,Fee,Net,Presentment Amount,"
        "Presentment Currency,Currency\n"
        "2026-03-02 09:00:00 -0400,shop_cash_credit,#1000,paid,9.00,0,9.00,,,EUR\n"
        "2026-03-03 09:00:00 +0200,refund,#1001,failed,-11.50,0,-11.50,10.00,GBP,EUR\n"
    ) == [ReportedRefund(order="#1001", amount=Money.of("10", "GBP"), at=march(3, 7))]


def test_the_plain_layout_takes_synonyms_and_a_currency_from_the_header(read):
    text = "Order No.|State|Refund Date|Amount|Refund Amount (EUR)\n7|Processing|2026-03-05|9|2\n"
    assert read(text) == [
        ReportedRefund(order="7", amount=Money.of("2", "EUR"), status="pending", at=march(5))
    ]


@pytest.mark.parametrize("row", ["re_1,,", f"7,{KEY},"])
def test_a_row_without_a_type_is_a_refund_if_its_id_or_our_key_shows_it(read, row):
    assert len(read(f"id,reference,date,amount\n{row}2026-03-05,€2\n")) == 1


def test_a_file_without_a_currency_needs_to_be_told_it(read):
    text = "order,refund date,amount\n7,2026-03-05,$2\n"
    assert read(text, currency="cad")[0].amount == Money.of("2", "CAD")
    with pytest.raises(BadInput, match="--currency"):
        read(text)


@pytest.mark.parametrize(
    "cell",
    [
        *("1234.5", "-1,234.50", "1.234,50", "(1 234,50)", "1\xa0234,50 €", "1'234.50", "1’234.50"),
        *("−1234.50", "1234.50-", "EUR -1234.50", "-€1,234.50", "1234.50 DR", "1234.5000"),
        *('="1234.50"', "1234.4999999999998", "１２３４．５０"),
    ],
)
def test_an_amount_is_the_same_however_it_is_spelled(read, cell):
    assert read(plain(amounts=[cell], currency="eur"))[0].amount == Money.of("1234.50", "EUR")


@pytest.mark.parametrize(
    "cell",
    ["", "0.125", "12,34,5", "1.2E+03", "12. Mai", "(5", "5 GBP", "5k", "5²", "1 2", "9" * 20],
)
def test_an_amount_is_never_rounded_or_guessed(read, cell):
    with pytest.raises(BadInput, match=r"row 2, column C \(amount\)"):
        read(plain(amounts=[cell]))


def test_the_decimal_mark_is_settled_by_any_row_or_by_the_operator(read):
    assert read(plain(amounts=["1.250", "3,50"]))[0].amount.minor == 125_000
    assert read(plain(amounts=["1.250", "3.50"]))[0].amount.minor == 125
    assert read(plain(amounts=["1.250"]), decimal=",")[0].amount.minor == 125_000
    for amounts, hint in (["1.250"], None), (["1.250", "3,50", "3.50"], None), (["3.50"], ","):
        with pytest.raises(BadInput, match=r"row 2.*--decimal"):
            read(plain(amounts=amounts), decimal=hint)


@pytest.mark.parametrize(
    "cell",
    [
        *("2026-03-15T14:30Z", "2026-03-15 16:30 +0200", "2026-03-15T09:30:00.000-05:00"),
        *("2026/3/15 14:30", "15.03.2026 15:30 MEZ", "3/15/26 2:30 PM", "15/03/2026, 14h30"),
        *("Sun, 15 Mar 2026 14:30:00 GMT", "March 15th, 2026 at 2:30 p.m.", "15. März 2026 14:30"),
        *("15-Mar-26 15:30 GMT+1", "46096.6041666667", "1773585000", "1773585000000"),
        "20260315143000",
    ],
)
def test_a_moment_is_the_same_however_it_is_spelled(read, cell):
    assert read(plain(dates=[cell]))[0].at == march(15, 14, 30)


@pytest.mark.parametrize("cell", ["", "31/02/2026", "March 2026", "1.77E+09", "1970-01-01", "####"])
def test_a_date_is_never_guessed(read, cell):
    with pytest.raises(BadInput, match=r"row 2, column B \(created_at\)"):
        read(plain(dates=[cell]))


def test_day_and_month_are_settled_by_any_row_or_by_the_operator(read):
    assert read(plain(dates=["05/03/2026", "13/03/2026"]))[0].at == march(5)
    assert read(plain(dates=["03/05/2026", "03/13/2026"]))[0].at == march(5)
    assert read(plain(dates=["03/05/2026"]), dates="mdy")[0].at == march(5)
    assert read(plain(dates=["05.03.2026"]))[0].at == march(5)
    for dates, hint in [
        (["05/03/2026"], None),
        (["05/03/2026", "13/03/2026", "03/13/2026"], None),
        (["13/03/2026"], "mdy"),
        (["26-03-05", "26-03-20"], None),
    ]:
        with pytest.raises(BadInput, match=r"row 2.*--dates"):
            read(plain(dates=dates), dates=hint)


@pytest.mark.parametrize(
    ("header", "dates", "span"),
    [
        ("date", ["2026-03-09T08:00Z", "2026-03-01T08:00Z"], (march(1, 8), march(9, 8))),
        ("date", ["2026-03-01 08:00", "2026-03-09 08:00"], (march(1, 22), march(8, 18))),
        ("date", ["2026-03-01", "2026-03-09"], (march(2, 14), march(8, 10))),
        ("Date (UTC)", ["2026-03-01", "2026-03-09"], (march(2), march(9))),
        ("Date (UTC+2)", ["2026-03-01 08:00", "2026-03-02 08:00"], None),
        ("date", [], None),
    ],
)
def test_a_file_covers_only_the_span_that_is_certain(save, header, dates, span):
    statement = Statement(save(plain(dates=dates).replace("created_at", header)))
    list(statement.refunds())
    assert statement.covers == (span and Period(start=span[0], end=span[1]))


@pytest.mark.parametrize(
    ("cell", "meant"),
    [("1001.0", "1001"), ("1,001", "1001"), ('="007"', "007"), ("'1.001", "1.001"), ("N/A", None)],
)
def test_an_id_is_freed_of_what_a_spreadsheet_added(read, cell, meant):
    assert read(f"{PLAIN}{cell};2026-03-05;1;USD\n", only_refunds=True)[0].id == meant


@pytest.mark.parametrize(
    "aside",
    ["Total;;5,00;EUR", ";;5,00;", "Refunds total;;5,00", "Exported by Ann", ";;;", PLAIN.upper()],
)
def test_totals_remarks_and_repeated_headers_are_not_rows(save, aside):
    statement = Statement(save(plain() + aside))
    assert (len(list(statement.refunds())), statement.rows, statement.skipped) == (1, 1, {})


def test_a_customer_called_total_is_still_refunded(read):
    assert len(read("name,order,date,amount\nTotal,7,2026-03-05,€2\n", only_refunds=True)) == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (b"%PDF-1.7", "a PDF"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "old .xls"),
        (b"PK\x03\x04cut", "damaged"),
        ("a,b\n1,2\n", "no header"),
        ("Title\nrefund_id,currency,date\n", "row 2: no column for an amount"),
        ('"refund_id,amount,date"\n', "in one cell"),
        ("id,amount,Amount,date\n", "B (amount) and C (Amount)"),
        ("id,Created date (UTC),Amount,Amount Refunded,Currency\n", "itemised balance report"),
        (PLAIN + "1.23E+15;2026-03-05;1;USD\n", "row 2, column A (refund_id): a spreadsheet"),
        (PLAIN + "1.001;2026-03-05;1;USD\n", "thousands separators"),
        (PLAIN + "r1;2026-03-05;1;US\n", "row 2, column D (currency)"),
        (PLAIN + ";;1;USD\nr1;2026-03-05;1;USD\n", "row 2, column B"),
        (plain() + "r2,2026-03-05,1,USD\n", "row 3"),
        ("sep=;\nTitle\n\n" + plain(amounts=["x"]), "row 4"),
        (COMMAS + 'r1,2026-03-05,USD,1,"a\nb"\nr2,2026-03-05,USD,x,\n', "row 3"),
        (COMMAS + "r1,2026-03-05,USD,30,50,\n", "row 2: more cells"),
        (COMMAS + "r1,2026-03-05,USD,1,\nr2,2026-03-05,USD,1,a,b\n", "row 3: more cells"),
        (COMMAS + 'r1,2026-03-05,USD,1,"a\nr2,2026-03-05,USD,1,b\n', "row 2: a quotation"),
        (COMMAS + 'r1,2026-03-05,USD,1,"a\nr2,2026-03-05,USD,1,b"\n', "row 2: a quotation"),
        (COMMAS + "r1,2026-03-05,USD,10,\nr2,2026-03-05,USD,1", "row 3: the file ends"),
        ("id,date,amount,type\nr1,2026-03-05,€1,payment reversal\n", "may be a refund"),
        (BALANCE + "txn_1,refnd,re_1,-1,0,-1,usd,2026-03-02,,,\n", "may be a refund"),
        ("refund_id,date,amount,status\nr1,2026-03-05,€1,odd\n", "column D (status)"),
        ("order,refund date,amount\n1,2026-03-05,€1\n1,2026-03-05,-€1\n", "both signs"),
        ("id,date,amount,type\n1,2026-03-05,-€1,refund\n2,2026-03-05,€1,refund\n", "received"),
        ("order,date,amount\n1,2026-03-05,€1\n", "--only-refunds"),
        ("id,date,amount,description\n1,2026-03-05,-€1,Postage\n", "--only-refunds"),
        ("order,date,amount,status\n1,2026-03-05,€1,partially refunded\n", "--only-refunds"),
        (plain() + ";2026-03-05;1;USD\n", "row 3, column A (refund_id): nothing shows"),
        ("balance_transaction_id,created_utc,currency,gross,reporting_category\n", "no source_id"),
        ("balance_transaction_id,created_utc,gross,source_id\n", "no reporting_category"),
        ("id,date,amount\nch_1,2026-03-05,€1\n", "that of a payment"),
    ],
)
def test_what_could_be_misread_is_refused_with_its_place_and_cause(read, content, message):
    with pytest.raises(BadInput, match=f"statement.*{re.escape(message)}"):
        read(content)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le"])
@pytest.mark.parametrize("offset", [-1, 0, 1])
def test_a_first_accent_far_down_the_file_is_read(read, encoding, offset):
    """The offsets put it on each side of the edge of the first block that is examined."""
    row = "r1;2026-03-05;1;EUR".ljust(999) + "\n"
    text = (PLAIN + row * 260 + "r2;2026-03-05;").ljust(2**18 + offset) + "€1\xa0234,50;EUR\n"
    assert read(text.encode(encoding))[-1].amount == Money.of("1234.50", "EUR")


@pytest.mark.parametrize(
    "mixed",
    [
        "order;date;amount;Refund Amount (€)\n7;2026-03-05;9;2;".encode(),
        "order;date;amount;Währung\n7;2026-03-05;9;EUR;".encode(),
        "currency;order;date;amount\nEUR;7;2026-03-05;9;".encode("utf-8-sig"),
        "order;date;amount;note\n7;2026-03-05;£9;".encode(),
    ],
)
def test_a_mix_of_encodings_never_changes_an_amount_or_its_currency(read, mixed):
    with pytest.raises(BadInput, match=r"garbled|not an amount"):
        read(mixed + "Zoë\n".encode("cp1252"), currency="USD", only_refunds=True)


def test_a_missing_file_is_bad_input(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(BadInput):
            list(Statement(path).refunds())


@pytest.mark.parametrize("column", range(6))
def test_free_text_never_reaches_a_message(read, column):
    cells = ["r1", "2026-03-05", "1", "USD", "refund", "paid"]
    cells[column] = "Ann Smith, flat 2"
    with pytest.raises(BadInput) as refusal:
        read("id;date;amount;currency;type;status\n" + ";".join(cells))
    assert "smith" not in str(refusal.value).lower()


HEADER = ["refund_id", "created_at", "amount", "currency"]
ROW = [7001, datetime.fromisoformat("2026-03-05 14:30"), 100.3 - 100, "USD"]


def test_a_workbook_is_read_from_the_one_sheet_that_has_a_header(read):
    assert read([["Notes"]], [["March"], [], HEADER, ROW]) == [
        ReportedRefund(id="7001", amount=Money.of("0.30", "USD"), at=march(5, 14, 30))
    ]
    with pytest.raises(BadInput, match=r'"S0".*"S1"'):
        read([HEADER, ROW], [HEADER, ROW])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[1234567890123456789, *ROW[1:]]], "rounded number"),
        ([[*ROW[:2], 1.234, "USD"]], "more decimals"),
        ([ROW, [7002, "05/13/2026", 1, "USD"]], "swapped day and month"),
    ],
)
def test_what_a_spreadsheet_has_spoilt_is_refused(read, rows, message):
    with pytest.raises(BadInput, match=f'sheet "S0", row 2.*{message}'):
        read([HEADER, *rows])


def test_a_sheet_is_read_past_the_range_that_it_declares(save, tmp_path):
    path = tmp_path / "understated.xlsx"
    with zipfile.ZipFile(save([HEADER, ROW, ROW])) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'"A1:D3"', b'"A1:D2"'))
    assert len(list(Statement(path).refunds())) == 2


def test_a_workbook_that_unpacks_too_large_is_refused(read, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(BadInput, match="save the sheet as CSV"):
        read([HEADER, ROW])


def test_progress_only_rises_and_ends_at_one(save):
    seen = []
    list(Statement(save(plain(amounts=["1"] * 9000)), progress=seen.append).refunds())
    assert seen == sorted(seen)
    assert 0 < seen[0] < seen[-1] == 1


def test_rows_are_not_kept(save):
    refunds = Statement(save(plain(amounts=[f"{n}.00" for n in range(10_000)]))).refunds()
    next(refunds)
    tracemalloc.start()
    try:
        assert sum(1 for _ in refunds) == 9999
        assert tracemalloc.get_traced_memory()[1] < 2**21
    finally:
        tracemalloc.stop()
