"""A dispute's evidence, its reminders, and its pack."""

import io
from datetime import date, timedelta

import pypdf
import pytest

from refundry.contracts.disputes import DisputeFacts, DisputeRecord
from refundry.contracts.personal_data import Parcel, PersonalData
from refundry.decision.domain.dispute import DisputeCase, next_alarm
from refundry.decision.domain.dispute_update import DisputeUpdate, on_dispute_read
from refundry.notifier.domain.disputes.evidence import Conversation, DisputeEvidence, QuotedComment
from refundry.notifier.domain.disputes.pack import MOST_BYTES, MOST_PAGES, render
from refundry.rules.evidence import assess
from tests.builders import NOW, a_policy, a_refund, ago, an_order, usd
from tests.decision.world import REVIEWERS

DELIVERED = {"fulfilment": "delivered", "fulfilled_at": ago(1)}


def facts_for(reason, order, **dispute):
    usual = {
        "id": "du_1",
        "payment_id": "pay_1",
        "order": order.id,
        "amount": order.total,
        "submissions": 0,
    }
    times = {"opened_at": NOW, "due_at": NOW + timedelta(days=7), "status": "needs_response"}
    record = DisputeRecord(**usual | times | {"reason": reason, "inquiry": False} | dispute)
    return DisputeFacts(dispute=record, order=order, terms_of=date(2026, 1, 1))


def update_for(case, facts, now=NOW):
    return on_dispute_read(DisputeUpdate(case, facts, a_policy(), REVIEWERS, "UTC", now))


@pytest.mark.parametrize(
    ("reason", "order", "more", "lead", "advice"),
    [
        (
            "fraudulent",
            an_order("90"),
            {"checks_passed": ["three_d_secure"]},
            "strong",
            "strong_evidence",
        ),
        ("fraudulent", an_order("60.01"), {"checks_passed": ["cvc"]}, "weak", "weak_but_worth_it"),
        ("fraudulent", an_order("60"), {"checks_passed": ["cvc"]}, "weak", "weak_for_the_fee"),
        ("fraudulent", an_order("90"), {}, "missing", "no_evidence"),
        ("product_not_received", an_order("90", **DELIVERED), {}, "strong", "strong_evidence"),
        ("product_not_received", an_order("15", **DELIVERED), {}, "strong", "not_worth_the_fee"),
        (
            "product_not_received",
            an_order("15", **DELIVERED),
            {"inquiry": True},
            "strong",
            "strong_evidence",
        ),
        (
            "product_not_received",
            an_order("90", fulfilment="lost"),
            {},
            "missing",
            "records_side_with_customer",
        ),
        ("product_unacceptable", an_order("90", **DELIVERED), {}, "missing", "weak_but_worth_it"),
        ("duplicate", an_order("90"), {}, "strong", "strong_evidence"),
        ("duplicate", an_order("90", ["90", "90"]), {}, "missing", "records_side_with_customer"),
        (
            "credit_not_processed",
            an_order("90", refunds=[a_refund("90")]),
            {},
            "strong",
            "already_refunded",
        ),
        (
            "credit_not_processed",
            an_order("40", refunds=[a_refund("40", "pending")]),
            {},
            "missing",
            "weak_for_the_fee",
        ),
    ],
)
def test_the_lead_evidence_and_the_advice(reason, order, more, lead, advice):
    assessment = assess(facts_for(reason, order, **more), a_policy())
    assert (assessment.pieces[0].grade, assessment.because) == (lead, advice)


def test_reminders_come_at_their_times_and_then_the_owner_is_told():
    case, facts, now, told = (
        DisputeCase(id="shop:dispute:du_1"),
        facts_for("general", an_order()),
        NOW,
        [],
    )
    while now:
        case = update_for(case, facts, now).case
        told.append(((now - NOW).days, case.reasons[-1]))
        assert update_for(case, facts, now).events == ()
        now = next_alarm(case, a_policy(), now)
    assert told == [
        (0, "dispute_opened"),
        (2, "deadline_near"),
        (5, "deadline_near"),
        (6, "owner_told"),
        (7, "deadline_missed"),
    ]


def dossier(order, *texts, reason="product_not_received"):
    notice = update_for(DisputeCase(id="shop:dispute:du_1"), facts_for(reason, order)).events[-1]
    remarks = tuple(QuotedComment(NOW, True, text) for text in texts)
    return DisputeEvidence(
        notice, "Example Shop", "Our terms.", (Conversation(7, remarks),) if texts else ()
    )


def test_the_draft_claims_nothing_that_the_records_do_not_show():
    shipped = dossier(an_order(fulfilment="shipped", refunds=[a_refund("5", "pending")])).response()
    assert "shipped" in shipped
    assert not any(word in shipped for word in ("delivered", "refunded", "tracking", "passed"))


@pytest.mark.parametrize(
    ("second", "grade", "said"),
    [
        ("delivered", "strong", "as delivered or provided on 14 June 2026"),
        ("sent", "weak", "as shipped on 14 June 2026"),
        (None, "weak", "a part of the order"),
    ],
)
def test_a_split_order_is_evidence_of_delivery_parcel_by_parcel(second, grade, said):
    def line(name, status, days):
        shipments = [{"count": 1, "status": status, "at": ago(days)}] if status else []
        return {"id": name, "price": usd("20"), "shipments": shipments}

    lines = [line("a", "delivered", 3), line("b", second, 1)]
    evidence = dossier(an_order("40", fulfilment="mixed", fulfilled_at=ago(1), lines=lines))
    assert evidence.notice.assessment.pieces[0].grade == grade
    assert "a part of the order as delivered or provided on 12 June 2026" in evidence.response()
    assert said in evidence.response()


def draft(facts, **particulars):
    notice = update_for(DisputeCase(id="shop:dispute:du_1"), facts).events[-1]
    notice = notice.model_copy(update={"particulars": PersonalData(**particulars)})
    return DisputeEvidence(notice, "Example Shop", None, ()).response()


def test_an_address_that_was_changed_is_not_given_as_the_delivery_address():
    moved = [{"id": "d1", "action": "change_address", "at": ago(3)}]
    kept, changed = (
        draft(facts_for("fraudulent", an_order(**DELIVERED, deeds=deeds)), shipped_to="1 Old Road")
        for deeds in ([], moved)
    )
    assert ("1 Old Road" in kept, "1 Old Road" in changed) == (True, False)


@pytest.mark.parametrize("fulfilment", ["shipped", "pending", "seller_cancelled", "unknown"])
def test_a_tracking_number_alone_does_not_say_that_it_was_sent(fulfilment):
    facts = facts_for("product_not_received", an_order(fulfilment=fulfilment))
    text = draft(facts.model_copy(update={"tracked": True}), parcels=[Parcel(number="1Z9")])
    assert ("was sent" in text) == (fulfilment == "shipped")


@pytest.mark.parametrize(("second", "advice"), [("30", "fight"), ("92.50", "accept")])
def test_payments_that_exceed_the_total_are_not_called_parts_of_it(second, advice):
    facts = facts_for("duplicate", an_order("90", ["60", second]))
    assert assess(facts, a_policy()).advice == advice
    assert ("in parts" in draft(facts)) == (advice == "fight")


def test_a_missing_order_is_no_reason_to_accept_and_hides_no_card_check():
    bare, secure = (
        facts_for("fraudulent", an_order("900"), checks_passed=checks).model_copy(
            update={"order": None}
        )
        for checks in ([], ["three_d_secure"])
    )
    assert [assess(f, a_policy()).advice for f in (bare, secure)] == ["investigate", "fight"]
    assert "passed 3-D Secure" in draft(secure)


def test_the_pack_keeps_every_script_and_draws_markup_as_text():
    texts = [
        "Ελληνικά Привет",
        "届きました 谢谢 감사합니다",
        "**bold** [a](http://x.example) <b>{nb}</b> ) Tj",
    ]
    reader = pypdf.PdfReader(io.BytesIO(render(dossier(an_order(**DELIVERED), *texts))))
    drawn = "".join("".join(page.extract_text() for page in reader.pages).split())
    # pypdf reads the East Asian font's two-byte codes a byte at a time, and so adds NULs.
    drawn = drawn.replace("\0", "")
    assert all("".join(text.split()) in drawn for text in texts)
    assert not any("/Annots" in page for page in reader.pages)


def test_the_pack_stays_within_the_providers_limits_and_says_what_it_left_out():
    content = render(dossier(an_order(**DELIVERED), *["A line\n" * 300] * 40))
    pages = pypdf.PdfReader(io.BytesIO(content)).pages
    assert len(pages) <= MOST_PAGES
    assert len(content) <= MOST_BYTES
    assert "further messages are left out" in "".join(page.extract_text() for page in pages)
