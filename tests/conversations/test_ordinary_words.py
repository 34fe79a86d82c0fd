"""What customers really write, from their words to what is paid and said."""

import pytest

from tests.builders import ago
from tests.conversations.customer import DELIVERED

TEAPOT_AND_JUG = {"Teapot": "30", "Jug": "12"}


@pytest.mark.parametrize(
    ("text", "got"),
    [
        ("The mug arrived broken and the lid doesn't work. I'd like a refund", ["18.00"]),
        ("My mug arrived broken. Please send me a replacement", ["reship"]),
        ("My mug arrived in pieces. Refund please", ["18.00"]),
        ("Refund please, the handle broke off", ["18.00"]),
        ("Die Tasse kam beschädigt an. Bitte erstatten Sie mir 7,45 $", ["7.45"]),
        ("The mug is chipped. I'd take a partial refund, say 20%", ["3.60"]),
    ],
)
def test_a_fault_and_a_remedy_take_one_yes(customer, text, got):
    ana = customer(**DELIVERED).write(text)
    assert ana.got == []
    assert ana.write("Yes").got == got


def test_a_fault_with_no_remedy_gets_a_choice(customer):
    ana = customer(**DELIVERED).write("My mug arrived broken. What can you do?")
    assert ana.standing == ("waiting", "remedy_missing")
    assert ana.write("A replacement please").got == ["reship"]


@pytest.mark.parametrize("text", ["You took the money two times", "I would like to be repaid"])
def test_money_that_the_records_owe_is_proposed_in_any_words(customer, text):
    assert customer(payments=["18", "18"], **DELIVERED).write(text).write("Yes").got == ["18.00"]


@pytest.mark.parametrize(
    "yes",
    [
        "Yes, please refund it.",
        "Yes please cancel",
        "Yes please, thanks. Dev",
        "I already said yes!!",
    ],
)
def test_a_yes_in_ordinary_words_is_a_yes(customer, yes):
    assert customer().write("Please cancel my order").write(yes).got == ["cancel_order", "18.00"]


@pytest.mark.parametrize("answer", ["It's 2071", "The first one", "The one with the mug"])
def test_an_order_is_picked_in_ordinary_words(customer, answer):
    ana = customer()
    ana.buy("#2072", {"Rug": "40"})
    assert ana.write("Please cancel my order").standing == ("waiting", "order_missing")
    assert ana.write(answer).ticket.case.claim.order == "#2071"


def test_the_forms_order_field_may_hold_the_word_order(customer):
    ana = customer(fulfilment="seller_cancelled").write("", order="Order 2071")
    assert ana.got == ["18.00"]


def test_an_item_that_is_said_to_be_fine_is_not_refunded(customer):
    ana = customer(TEAPOT_AND_JUG, **DELIVERED).write(
        "The box for the teapot was dented, and the jug is smashed. The teapot itself is fine."
    )
    assert ana.write("Yes").got == ["12.00"]


def test_any_place_in_a_long_list_can_be_picked(customer):
    goods = {f"Sticker {number}": "1" for number in range(1000, 1104)} | {"Poster": "9"}
    ana = customer(goods, **DELIVERED).write("Something arrived torn. Please refund it.")
    assert ana.write("105").got == ["9.00"]


def test_the_new_address_is_offered_and_a_correction_is_not_answered_with_it(customer):
    ana = customer().write(
        "My new address is Flat 2, 5 Elm Row, Portland, OR 97201. "
        "The old one is 7 Oak Lane, Salem, OR 97301."
    )
    assert ("Elm Row" in ana.replies[0], "Oak Lane" in ana.replies[0]) == (True, False)
    ana.write("it is flat 3 not flat 2")
    assert (ana.standing, "Flat 2" in ana.replies[1]) == (("waiting", "address_missing"), False)


def test_keeping_the_order_ends_the_proposal(customer):
    ana = customer().write("Please cancel my order")
    assert ana.write("I want to keep the order. Please ship it.").write("ok").got == []


def test_a_cancellation_can_follow_a_tracking_answer(customer):
    ana = customer().write("Where is my order?").write("Then please cancel my order.")
    assert ana.notices[-1].asked.action == "cancel_order"


def test_a_question_about_an_open_return_reaches_a_person(customer):
    ana = customer(TEAPOT_AND_JUG, **DELIVERED).write(
        "", order="2071", reason="refundry_reason_changed_mind"
    )
    ana.write("I'm keeping the jug, only sending the teapot. By when do I need to send it?")
    assert ana.standing[0] == "in_review"


def test_asking_after_a_refund_that_is_owed_is_told_the_sum(customer):
    ana = customer({"Chair": "280"}, fulfilment="seller_cancelled").write("Where is my refund?")
    assert (ana.standing[0], "280.00" in ana.replies[0]) == ("waiting", True)


@pytest.mark.parametrize(
    "text",
    [
        "Great, thank you so much! Eva",
        "I am away from my desk until 12 March",
        "Your message could not be delivered to ana@example.com: mailbox full.",
        "👍 Ana reacted via Gmail",
    ],
)
def test_thanks_and_machines_get_no_answer(customer, text):
    ana = customer(TEAPOT_AND_JUG, **DELIVERED).write("The jug is smashed, please refund it")
    ana.write("Yes").write(text)
    assert (ana.standing, len(ana.replies), ana.got) == (("completed",), 2, ["12.00"])
    assert ana.notices[-1].placement == "solved"


@pytest.mark.parametrize("form", [{}, {"order": "2071", "reason": "refundry_reason_damaged"}])
@pytest.mark.parametrize(
    "text",
    [
        "Mug exploded with hot tea in it and scalded my child. My lawyer will be in touch.",
        "It sparked and burned my hand. I will do a chargeback.",
    ],
)
def test_an_injury_or_a_threat_is_urgent_and_pays_nothing(customer, text, form):
    ana = customer(**DELIVERED).write(text, **form)
    assert (ana.standing[:3], ana.got) == (("in_review", "injury", "legal_threat"), [])
    assert ana.notices[-1].priority == "urgent"


@pytest.mark.parametrize(
    ("details", "text", "reason"),
    [
        (DELIVERED, "It says delivered but I never got it.", "not_received"),
        (
            {"fulfilment": "shipped", "fulfilled_at": ago(42), "paid": ago(44)},
            "Six weeks and nothing",
            "parcel_late",
        ),
    ],
)
def test_a_parcel_that_has_not_come_reaches_a_person(customer, details, text, reason):
    assert customer(**details).write(text).standing == ("in_review", reason)
