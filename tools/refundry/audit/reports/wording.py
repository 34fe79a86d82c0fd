"""Figures as people read them, in the terminal and in the console."""

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from refundry.audit.reports.scorecard import BANDS, FORMS, Ratio, Total, Week
from refundry.audit.reports.tallies import EARLY_MESSAGES
from refundry.contracts.money import Money, decimals

NOTHING = "–"


class Row(NamedTuple):
    label: str
    cells: list[str]
    is_detail: bool = False
    # Anything but zero here wants a look.
    is_alarm: bool = False


def figure(minor: int, currency: str) -> str:
    return f"{Decimal(minor).scaleb(-decimals(currency)):,f}"


def money(amount: Money) -> str:
    return f"{figure(amount.minor, amount.currency)} {amount.currency}"


def words(code: object) -> str:
    return str(code).replace("_", " ")


def duration(seconds: float | None) -> str:
    if seconds is None:
        return NOTHING
    minutes = int(seconds) // 60
    if minutes < 60:
        return f"{minutes} min" if minutes else f"{int(seconds)} s"
    if minutes < 24 * 60:
        return f"{minutes // 60} h {minutes % 60} min".removesuffix(" 0 min")
    return f"{minutes // (24 * 60)} d {minutes // 60 % 24} h".removesuffix(" 0 h")


def percent(ratio: Ratio) -> str:
    """Only all is 100%, and only none is 0%."""
    if not ratio.whole:
        return NOTHING
    rounded = round(100 * ratio.part / ratio.whole)
    return f"{min(max(rounded, 1), 99) if 0 < ratio.part < ratio.whole else rounded}%"


def share(ratio: Ratio) -> str:
    return f"{ratio.part:,} ({percent(ratio)})" if ratio.whole else NOTHING


def scorecard_rows(weeks: Sequence[Week]) -> dict[str, list[Row]]:
    """By section, with a cell for each week."""

    def row(label: str, cell: Callable[[Week], int | str], **style: bool) -> Row:
        values = map(cell, weeks)
        return Row(label, [v if isinstance(v, str) else f"{v:,}" for v in values], **style)

    def totals(name: str, cells: list[Total]) -> Iterator[Row]:
        if name in ("no_band", "reship") and not any(total.count for total in cells):
            return
        yield Row(words(name).capitalize(), [f"{total.count:,}" for total in cells])
        for currency in sorted({a.currency for total in cells for a in total.amounts}):
            sums = (sum(a.minor for a in t.amounts if a.currency == currency) for t in cells)
            yield Row(currency, [figure(minor, currency) for minor in sums], is_detail=True)

    return {
        "Remedies by band": [
            *(line for band in BANDS for line in totals(band, [w.bands[band] for w in weeks])),
            row("Of these, still in flight", lambda w: w.in_flight),
            row("Failed or voided, not counted", lambda w: w.failed_or_voided),
        ],
        "Remedies by kind": [
            *(line for form in FORMS for line in totals(form, [w.forms[form] for w in weeks])),
            row(
                "Refunds to rebookings",
                lambda w: f"{w.refunds_to_rebookings.part:,} : {w.refunds_to_rebookings.whole:,}",
            ),
            row(f"Refunds within {EARLY_MESSAGES} messages", lambda w: share(w.early_refunds)),
        ],
        "Controls": [
            row("Without a reason code", lambda w: w.without_reason_code, is_alarm=True),
            row("On unpaid orders", lambda w: w.on_unpaid_orders, is_alarm=True),
            row("To unverified senders", lambda w: w.to_unverified_senders, is_alarm=True),
            row("Second refunds on an order", lambda w: w.second_refunds, is_alarm=True),
            row("To repeat customers", lambda w: w.to_repeat_customers),
            row("Cases that hit a gate", lambda w: w.handed_over_cleanly.whole),
            row("handed over cleanly", lambda w: share(w.handed_over_cleanly), is_detail=True),
            row("Daily-limit hits", lambda w: w.daily_limit_hits),
        ],
        "Service": [
            row("Cases opened", lambda w: w.cases_opened),
            row("Cases ended", lambda w: w.resolved_alone.whole),
            row("resolved alone", lambda w: share(w.resolved_alone), is_detail=True),
            row("Mean time to resolve", lambda w: duration(w.mean_seconds_to_resolve)),
            row("when alone", lambda w: duration(w.mean_seconds_alone), is_detail=True),
            row("Disputes won or lost", lambda w: w.disputes_won.whole),
            row("won", lambda w: share(w.disputes_won), is_detail=True),
            row("Savings, estimated", lambda w: money(w.savings)),
        ],
        "Shadow mode": [
            row("Cases compared", lambda w: w.shadow_agreement.whole),
            row("people did the same", lambda w: share(w.shadow_agreement), is_detail=True),
            row("Solved, but not comparable", lambda w: w.shadow_not_compared),
        ],
    }
