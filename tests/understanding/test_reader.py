"""What is read with no model."""

import pytest

from tests.understanding import messages
from tests.understanding.messages import ACADEMY, RETAIL, by_pattern


def draft(text, pattern=ACADEMY, **form):
    return messages.draft(text, pattern, form=form or None)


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
        ("cancelling order1042 now", RETAIL, "#1042"),
        ("It is W5061109, I think", r"#W\d{7}", "#W5061109"),
        ("Order 12345. Phone: 98765, zip code 97201", r"\d{5}", "12345"),
        ("I live in Portland, OR 97201", r"\d{5}", None),
        ("Re: [Ticket #55512] about #1042", RETAIL, "#1042"),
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
        ("Yes\n\nRegards,\nAna\n\nPS: only the second class please", None),
        ("Yes\nStore Credit Instead", None),
        ("Hi wrong order\nok", None),
        ("ok cheers", "thanks"),
        ("Thanks\nNothing Arrived", None),
        ("Sí, por favor", "yes"),
        ("Ja, bitte\n\nViele Grüße\nJörg", "yes"),
        ("Non merci", "no"),
        ("Não", "no"),
        ("Quiero hablar con una persona", "person"),
        ("Ich möchte mit einem Menschen sprechen", "person"),
        ("Je veux parler à quelqu’un", "person"),
        ("Quero falar com uma pessoa", "person"),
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


@pytest.mark.parametrize("message", [draft("", order="ORD-1001"), draft("ord-1001"), draft("Yes")])
def test_a_form_with_no_text_or_a_bare_reply_never_needs_the_model(message):
    assert not message.is_prose


def test_a_pattern_that_backtracks_without_end_reads_no_number():
    assert read("Order " + "1" * 60 + "x is late", r"(\d|\d\d)+(\d+)+y").order is None


def test_a_form_choice_that_is_not_known_is_no_refund():
    assert read("Hi", request="refundry_request_gift_wrap").intent == "other"
    assert read("Hi", order="ORD-1001").intent == "refund"


@pytest.mark.parametrize(
    ("text", "intent"),
    [
        ("Please cancel my order and refund me", "cancel_order"),
        ("Please don't cancel my order, where is my parcel?", "track_order"),
        ("I still haven't received my refund", "refund_status"),
        ("Can you update the delivery address?", "change_address"),
        ("I need to change my email address", None),
        ("It never came, please send a replacement", "reship"),
        ("Ich möchte mein Geld zurück", "refund"),
        ("Do you sell gift cards?", None),
    ],
)
def test_plain_words_give_the_intent(text, intent):
    assert read(text).intent == intent


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("The tap is still leaking", "service_failed"),
        ("It wasn't a bad job at all, I was just overcharged", None),
        ("Something else. The repair didn't work out cheap", "other"),
        ("It is not damaged, I changed my mind", "changed_mind"),
    ],
)
def test_a_reason_that_is_denied_is_not_claimed(text, reason):
    assert read(text).reason == reason


@pytest.mark.parametrize("text", ["No, not me", "I did not request this", "Please stop"])
def test_disowning_a_request_is_recognised(text):
    assert read(text).objects
    assert not read("Yes it was me, I cannot attend").objects


def test_only_an_amount_that_is_asked_for_is_read_and_not_beside_a_form():
    assert read("I paid $200. Please refund me $30.").amount.digits == "30"
    assert read("I paid $200 and want a refund").amount is None
    assert read("Refund 500 dollars", order="ORD-1001").amount is None


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("Ship it to 5 Elm Row, Portland, OR 97201 instead.", "5 Elm Row, Portland, OR 97201, US"),
        (
            "New address:\n5 Elm Row\nApt 2\nNew York NY 10001\nThanks",
            "5 Elm Row, Apt 2, New York, NY 10001, US",
        ),
        ("10 Downing St, London, SW1A 2AA, UK", "10 Downing St, London, SW1A 2AA, GB"),
        ("Calle Mayor 5, 28013 Madrid, España", "Calle Mayor 5, Madrid, 28013, ES"),
        ("5 Elm Row, Portland", "None"),
    ],
)
def test_an_address_is_read_only_when_it_is_whole(text, address):
    assert str(read(text).address) == address


@pytest.mark.parametrize(
    ("text", "picks"),
    [("1", (1,)), ("Items 1 and 3, thanks", (1, 3)), ("Both", (0,)), ("Not 1", ())],
)
def test_places_in_a_list(text, picks):
    assert read(text).picks == picks


def test_a_number_in_the_subject_counts_and_an_auto_reply_is_known_by_its_words():
    def mail(subject, text):
        return by_pattern(text, subject=subject)

    assert mail("Refund for order 1042", "See above").order == "#1042"
    assert mail("Order #1042", "I mean #1043").several_orders
    assert mail("Automatic reply: your refund", "Yes").automatic
    assert not mail("Hi", "I am out of the office until May, so please refund my order").automatic


@pytest.mark.parametrize(
    "filler", ["a", "1 ", "yes ", "to 1, ", "\n", "order ", "$1 ", "<a ", "not "]
)
def test_a_message_of_64_kib_is_read_to_its_end(filler):
    assert read(filler * (65_000 // len(filler)) + "\n\nORD-1001").order == "ORD-1001"
