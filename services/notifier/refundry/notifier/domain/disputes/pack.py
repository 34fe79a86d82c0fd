"""The evidence pack, as the bank will read it. It holds records only: no grade, advice or draft."""

import tempfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from refundry.contracts.codes import Action
from refundry.contracts.orders import Fulfilment, LineKind, Order, RefundStatus
from refundry.notifier.domain.disputes.paper import Document, has_east_asian
from refundry.notifier.domain.disputes.statements import REMEDIES, SENT, Dossier, money

# Mastercard takes 19 pages and Stripe 4.5 MB. The rest is left for what a reviewer adds.
MOST_PAGES = 14
MOST_BYTES = 2_000_000
_CHARACTERS_AT_FIRST = 32_000
_LONGEST_REMARK = 2500
_MOST_ROWS = 40


def render(dossier: Dossier) -> bytes:
    """Shortens the quoted texts, and says so, until it fits."""
    room = _CHARACTERS_AT_FIRST
    with tempfile.TemporaryDirectory() as fonts:
        while True:
            document = _compose(dossier, room, Path(fonts))
            content = bytes(document.output())
            if (document.pages_count <= MOST_PAGES and len(content) <= MOST_BYTES) or not room:
                return content
            room //= 2


def _compose(dossier: Dossier, room: int, fonts: Path) -> Document:
    notice = dossier.notice
    dispute, order, particulars = notice.facts.dispute, notice.facts.order, notice.particulars
    quoted = [
        dossier.merchant,
        dossier.terms or "",
        *particulars.line_names.values(),
        particulars.shipped_to,
    ]
    quoted += [remark.text for talk in dossier.conversations for remark in talk.remarks]
    document = Document(
        f"{dossier.merchant} · {dispute.id}", fonts, east_asian=any(map(has_east_asian, quoted))
    )
    document.set_title(f"Evidence for {dispute.id}")
    document.title_block(dossier.merchant, "Dispute evidence")
    summary = {
        "Dispute": f"{dispute.id}, opened {dossier.day(dispute.opened_at)}",
        "Amount": money(dispute.amount),
        "Reason given": dispute.reason.replace("_", " ").capitalize(),
        "Order": dispute.order,
        "Payment": dispute.payment_id,
        "Customer": particulars.email,
        "Delivery address": dossier.address,
    }
    document.grid(
        [(name, value[:300]) for name, value in summary.items() if value], (1, 3), headed=False
    )
    if findings := dossier.findings():
        document.heading("What the records show")
        document.numbered(findings)
    if order:
        document.heading("Timeline")
        events = sorted(_timeline(dossier, order), key=lambda event: event[0])[:_MOST_ROWS]
        document.grid(
            [("Date", "Event", "Reference"), *((dossier.day(at), *rest) for at, *rest in events)],
            (3, 5, 5),
        )
        document.heading("The order")
        document.grid(
            [("Item", "Quantity", "Amount"), *_items(dossier, order)], (8, 2, 3), summed=True
        )
    if dossier.conversations:
        _conversations(document, dossier, room // 2 if dossier.terms else room)
    if dossier.terms and notice.facts.terms_of:
        document.heading(f"Our terms, in force from {notice.facts.terms_of:%-d %B %Y}")
        document.paragraph(_cut(dossier.terms.strip(), room // 2), size=9)
    return document


def _timeline(dossier: Dossier, order: Order) -> Iterator[tuple[datetime, str, str]]:
    dispute = dossier.notice.facts.dispute
    for payment in order.settled:
        yield payment.at, f"Paid {money(payment.amount)}", payment.id
    if order.fulfilled_at and order.fulfilment not in (Fulfilment.PENDING, Fulfilment.UNKNOWN):
        parcels = (
            f"{p.carrier} {p.number}".strip() for p in dossier.notice.particulars.parcels[:5]
        )
        yield (
            order.fulfilled_at,
            order.fulfilment.replace("_", " ").capitalize(),
            ", ".join(parcels) if order.fulfilment in SENT else "",
        )
    for refund in order.refunds:
        if refund.status is RefundStatus.SUCCEEDED:
            yield refund.at, f"Refunded {money(refund.amount)}", refund.id
    for deed in order.deeds:
        if deed.action in REMEDIES:
            yield deed.at, f"Gave {REMEDIES[deed.action]}", deed.id
        elif deed.action is Action.CHANGE_ADDRESS:
            yield deed.at, "Delivery address changed", deed.id
    for talk in dossier.conversations:
        yield talk.remarks[0].at, "Correspondence began", f"Ticket {talk.ticket_id}"
    yield dispute.opened_at, "Dispute opened", dispute.id


def _items(dossier: Dossier, order: Order) -> Iterator[tuple[str, str, str]]:
    names = dossier.notice.particulars.line_names
    for line in order.lines[:_MOST_ROWS]:
        unnamed = "Shipping and other charges" if line.kind is LineKind.SHIPPING else line.id
        yield names.get(line.id, unnamed), str(line.quantity), money(line.price)
    if len(order.lines) > _MOST_ROWS:
        yield f"and {len(order.lines) - _MOST_ROWS} more lines", "", ""
    yield "Total", "", money(order.total)


def _conversations(document: Document, dossier: Dossier, room: int) -> None:
    document.heading("Correspondence with the customer")
    remarks = [(talk, remark) for talk in dossier.conversations for remark in talk.remarks]
    for place, (talk, remark) in enumerate(remarks):
        if room <= 0:
            document.label(f"{len(remarks) - place} further messages are left out for length.")
            return
        who = "Customer" if remark.by_customer else dossier.merchant
        document.label(f"{who} · {dossier.day(remark.at)} · ticket {talk.ticket_id}")
        text = _cut(remark.text, min(room, _LONGEST_REMARK))
        document.quotation(text)
        room -= len(text) + 200


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]} … (shortened)"
