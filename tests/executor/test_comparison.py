import pytest

from refundry.executor.domain.comparison import BookedRefund, ProviderRefund, RefundComparison
from tests.builders import NOW, ago


def booked(status="succeeded", posted=3000, currency="USD", at=None, corrected=False):
    return BookedRefund(status, currency, posted, at or ago(1), corrected)


def row(status="succeeded", minor=3000, currency="USD", name="re_1", settlement=False):
    return ProviderRefund(name, status, currency, minor, settlement)


@pytest.mark.parametrize(
    ("ours", "theirs", "by_list", "by_statement"),
    [
        (booked(), [row()], "matched", "matched"),
        (booked(), [row(minor=3001)], "wrong_amount", "wrong_amount"),
        (booked(), [row(currency="EUR", settlement=True)], "wrong_currency", "wrong_currency"),
        (booked(currency="EUR"), [row(minor=3300, settlement=True)], "converted", "converted"),
        (booked(currency="EUR"), [row()], "wrong_currency", "wrong_currency"),
        (booked(), [], "missing_at_provider", "missing_at_provider"),
        (booked(at=NOW), [], "in_flight", "in_flight"),
        (None, [row()], "missing_in_ledger", "missing_in_ledger"),
        (booked("failed", 0), [row()], "missing_in_ledger", "missing_in_ledger"),
        (booked("failed", 0, at=NOW), [row()], "in_flight", "in_flight"),
        (
            booked("failed", 0),
            [row(), row("failed")],
            "unpaid_on_both_sides",
            "unpaid_on_both_sides",
        ),
        (booked(), [row("failed")], "failed_lately", "missing_at_provider"),
        (booked(corrected=True), [row("failed")], "missing_at_provider", "missing_at_provider"),
        (booked("pending", 0), [row()], "in_flight", "in_flight"),
        (booked("unknown", 0), [], "in_flight", "in_flight"),
        (booked(), [row(), row(name="re_2")], "duplicate", "duplicate"),
        (booked(), [row(), row()], "matched", "duplicate"),
    ],
)
def test_what_the_two_sides_come_to(ours, theirs, by_list, by_statement):
    results = [
        RefundComparison(statement, NOW, "USD").compare(ours, theirs) for statement in (False, True)
    ]
    assert [result.name.lower() for result in results] == [by_list, by_statement]
