"""However a statement is saved again, it is read the same or refused."""

import csv
import io
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from refundry.admin.statements.reading import FormatHints, Statement
from refundry.contracts.documents import BadInput
from refundry.contracts.money import Money
from refundry.contracts.reconciliation import ReportedRefund

HEADER = ["refund_id", "created_at", "amount", "currency", "note"]
CLEAN = (
    ",".join(HEADER) + '\nr1,05/03/2026 14:30,"1,250.00",USD,a\nr2,1773585000,3,EUR,\n'
).encode()
ENCODINGS = ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be"]
DATES = {
    "%Y-%m-%d %H:%M": None,
    "%Y-%m-%dT%H:%M:%S%z": None,
    "%Y-%m-%d %H:%M %z": None,
    "%b %d, %Y %I:%M %p": None,
    "%d/%m/%Y %H:%M": "dmy",
    "%d.%m.%y %H:%M": "dmy",
    "%m/%d/%y %I:%M %p": "mdy",
    "%m-%d-%Y %H:%M": "mdy",
}

amounts = st.builds(
    Money, minor=st.integers(1, 10**9), currency=st.sampled_from(["USD", "JPY", "KWD"])
)
moments = st.integers(0, 500_000).map(
    lambda minutes: datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=minutes)
)
dialects = st.fixed_dictionaries(
    {
        name: st.sampled_from(choices)
        for name, choices in {
            "encoding": [
                "utf-8",
                "utf-8-sig",
                "cp1252",
                "utf-16",
                "utf-16-le",
                "utf-16-be",
                "xlsx",
            ],
            "delimiter": ",;\t|",
            "line_end": ["\n", "\r\n", "\r"],
            "quoting": [csv.QUOTE_MINIMAL, csv.QUOTE_ALL],
            "marks": [("", "."), (",", "."), ("'", "."), ("", ","), (".", ","), ("\xa0", ",")],
            "sign": ["{}", "-{}", "({})", "{}-"],
            "drops_zeros": [False, True],
            "date": list(DATES),
            "case": [str.lower, str.upper, lambda name: name.replace("_", " ").title()],
            "titled": [False, True],
            "totalled": [False, True],
        }.items()
    }
    | {"columns": st.permutations(range(len(HEADER)))}
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("resaved") / "statement"


def written(amount: Decimal, dialect) -> str:
    text = f"{amount.normalize() if dialect['drops_zeros'] else amount:,f}"
    marks = dict(zip(b",.", dialect["marks"], strict=True))
    return dialect["sign"].format(text.translate(marks))


def resaved(refunds, dialect) -> bytes:
    table = [list(map(dialect["case"], HEADER))]
    for refund in refunds:
        at, amount = refund.at.strftime(dialect["date"]), written(refund.amount.major, dialect)
        table += [[refund.id, at, amount, refund.amount.currency, 'Zoë; "late",\nsorry'], [""] * 5]
    table += [["Total", "", written(Decimal(1000), dialect), "", ""]] * dialect["totalled"]
    table = [[row[column] for column in dialect["columns"]] for row in table]
    table = [["Refunds, März"], []] * dialect["titled"] + table
    if dialect["encoding"] == "xlsx":
        book, raw = openpyxl.Workbook(), io.BytesIO()
        for row in table:
            book.active.append(row)
        book.save(raw)
        return raw.getvalue()
    lines = []
    for row in table:
        line = io.StringIO(newline="")
        csv.writer(line, delimiter=dialect["delimiter"], quoting=dialect["quoting"]).writerow(row)
        lines.append(line.getvalue().removesuffix("\r\n"))
    return dialect["line_end"].join(lines).encode(dialect["encoding"])


@settings(max_examples=200)
@given(st.lists(st.tuples(amounts, moments), min_size=1, max_size=4), dialects)
def test_a_resaved_statement_gives_the_same_refunds_or_names_the_flag_that_would(
    path, rows, dialect
):
    refunds = [ReportedRefund(id=f"r{n}", amount=row[0], at=row[1]) for n, row in enumerate(rows)]
    path.write_bytes(resaved(refunds, dialect))
    try:
        outcome = list(Statement(path).refunds())
    except BadInput as refusal:
        outcome = str(refusal)
    assert outcome == refunds or "pass --decimal" in outcome or "pass --dates" in outcome
    hints = FormatHints(decimal=dialect["marks"][1], dates=DATES[dialect["date"]])
    assert list(Statement(path, hints).refunds()) == refunds


@settings(max_examples=400)
@given(
    st.integers(0, len(CLEAN)),
    st.sampled_from([b"", b"\xff\xfe", b"\xff\xfe\0\0", b"PK\x03\x04", b"sep="]) | st.just(b""),
    st.binary(max_size=40) | st.text('0123456789.,;:-+/()" eTZ²٣\n\0', max_size=12).map(str.encode),
    st.integers(0, len(CLEAN)),
)
def test_any_bytes_are_read_or_refused_as_bad_input(path, cut, start, noise, lost):
    path.write_bytes(start + CLEAN[:cut] + noise + CLEAN[cut + lost :])
    with suppress(BadInput):
        list(Statement(path).refunds())
