import pytest

from refundry.contracts.tickets import Form, Message
from refundry.understanding.order_numbers import OrderNumbers
from refundry.understanding.reader import Draft
from tests.builders import NOW

ACADEMY, RETAIL = r"ORD-\d{4,}", r"#\d{4,}"


def draft(text, pattern=ACADEMY, **form):
    message = Message(position=1, audit_id=1, at=NOW, text=text, form=Form(**form))
    return Draft(message, OrderNumbers(pattern), opens_form=bool(form))


def read(text, pattern=ACADEMY, **form):
    return draft(text, pattern, **form).by_pattern()


@pytest.mark.parametrize(
    ("field", "pattern", "order"),
    [
        (" ord-1001 ", ACADEMY, "ORD-1001"),
        ("#ORD-1001", ACADEMY, "ORD-1001"),
        ("ＯＲＤ－１００１\u200b", ACADEMY, "ORD-1001"),
        ("1042", RETAIL, "#1042"),
        ("ORD-1OO9", ACADEMY, None),
        ("ORD 1001", ACADEMY, None),
        ("1001", ACADEMY, None),
        ("ORD-١٠٠١", ACADEMY, None),
        ("ORD-1001, ORD-1002", ACADEMY, None),
        ("{{ticket.comments_formatted}}", ".+", None),
    ],
)
def test_case_space_and_a_missing_hash_are_spelling_and_nothing_else_is(field, pattern, order):
    assert read("", pattern, order=field).order == order


@pytest.mark.parametrize(
    ("text", "pattern", "order"),
    [
        ("It's ord-1001, thanks.", ACADEMY, "ORD-1001"),
        ("ORD-1001 (again: ord-1001)", ACADEMY, "ORD-1001"),
        ("1042.", RETAIL, "#1042"),
        ("my order 1042 came broken", RETAIL, "#1042"),
        ("Order number: 1042, please", RETAIL, "#1042"),
        ("order#1042 please", RETAIL, "#1042"),
        ("I paid 1042 dollars", RETAIL, None),
        ("See ORD-1001-B", ACADEMY, None),
        ("See XORD-1001 or ORD-1001x", ACADEMY, None),
        ("Write to ord-1001@example.com", ACADEMY, None),
        ("ORD-1001 or ORD-1002", ACADEMY, None),
        ("ORD-1001/ORD-1002", ACADEMY, None),
        ("Thanks,\nAnna\nORD-1001", ACADEMY, "ORD-1001"),
    ],
)
def test_prose_gives_a_number_only_if_it_holds_exactly_one(text, pattern, order):
    assert read(text, pattern).order == order


def test_the_field_comes_before_the_words():
    assert read("Not ORD-2002.", order="ORD-1001").order == "ORD-1001"
    assert read("It is ORD-2002.", order="no idea").order == "ORD-2002"


@pytest.mark.parametrize(
    "history",
    [
        "> ORD-2002",
        "On Monday, Support <help@example.com> wrote:\n> ORD-2002",
        "On 3 May 2026, at 10:00, Support\n<help@example.com> wrote:\n\nORD-2002",
        "Am 03.05.2026 um 10:00 schrieb Support:\nORD-2002",
        "-----Original Message-----\nORD-2002",
        "From: Support\nSent: Monday\nSubject: ORD-2002",
        "##- Please type your reply above this line -##\nORD-2002",
    ],
)
def test_quoted_history_is_not_the_customers_words(history):
    assert read(f"Here is ORD-1001\n\n{history}\nI want a manager").order == "ORD-1001"
    assert read(f"No idea.\n\n{history}").order is None


def test_an_answer_below_a_marked_quotation_is_new():
    assert read("On Monday, Support wrote:\n> Like ORD-0000?\n\nORD-1001").order == "ORD-1001"


def test_a_customer_who_tells_of_writing_is_not_quoting():
    assert read("As I wrote last week, this is the order:\nORD-1001").order == "ORD-1001"


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("Yes", "yes"),
        ("yes please!", "yes"),
        ("Hi there,\nYes, go ahead. Thanks\n\nKind regards,\nAna López\nAcme Ltd", "yes"),
        ("OK", "yes"),
        ("Yes?", None),
        ("Yes, but only half", None),
        ("Yes\nBut Wait", None),
        ("yes no", None),
        ("Yesterday", None),
        ("No thanks", "no"),
        ("Thank you so much!", "thanks"),
        ("OK, thanks", "thanks"),
        ("Great, got it. Thanks for your help.", "thanks"),
        ("Thanks, I have received the refund.", "thanks"),
        ("Thanks for nothing", None),
        ("Thanks, but it has not arrived", None),
        ("Unacceptable. I want to speak to a manager.", "person"),
        ("Can I talk to a real person?", "person"),
        ("I want a person", "person"),
        ("Human, please", "person"),
        ("I don't need a manager, just the refund", None),
        ("The person who came was rude", None),
        ("Never mind, it turned up", "never_mind"),
        ("Please cancel my refund request", "never_mind"),
        ("I don’t want a refund any more", "never_mind"),
        ("Please do not ignore my request", None),
        ("I want to withdraw from the course", None),
        ("If you don't refund me I will complain", None),
    ],
)
def test_plain_phrases(text, phrase):
    assert read(text).phrase == phrase


@pytest.mark.parametrize(
    "message", [draft("Long story", order="ORD-1001"), draft("ord-1001"), draft("Yes"), draft("")]
)
def test_the_field_or_a_bare_reply_never_needs_the_model(message):
    assert not message.is_prose


def test_a_pattern_that_backtracks_without_end_reads_no_number():
    assert read("Order " + "1" * 60 + "x is late", r"(\d|\d\d)+(\d+)+y").order is None


def test_a_form_choice_that_is_not_known_is_no_refund():
    assert read("Hi", request="refundry_request_exchange").intent == "other"
    assert read("Hi", order="ORD-1001").intent == "refund"
