"""Requests about some of an order's units, in the customer's words. The mails are model-written."""

import pytest

from refundry.contracts.personal_data import Mention, word_digests
from tests.conversations.customer import DELIVERED, NUMBER

LAMP, BELL, PUMP = ("Lamp", 1), ("Bell", 1), ("Pump", 1)
PENS = ("Pen", 5)


@pytest.mark.parametrize(
    ("lines", "text", "done"),
    [
        ([PENS], "I paid for 5 pens and got 3. Please send the others", "reship 2 Pen"),
        ([PENS, BELL], "We are one pen short, could you post it?", "reship 1 Pen"),
        ([PENS], "Ich habe 5 bestellt, es waren nur 4 im Paket. Bitte nachliefern", "reship 1 Pen"),
        ([PENS], "Il manque un stylo dans mon colis. Pouvez-vous me l'envoyer ?", "reship 1 Pen"),
        (
            [LAMP, BELL],
            "The lamp is great. I'd like to send just the bell back",
            "open_return 1 Bell",
        ),
        ([LAMP, BELL], "Only the lamp was in the box. Can you send the rest?", "reship 1 Bell"),
        ([LAMP, BELL], "I received 1 lamp but not the bell. Please send it", "reship 1 Bell"),
        (
            [LAMP, BELL, PUMP],
            "The lamp is cracked and so is the bell. Refund please",
            "refund 1 Lamp, 1 Bell",
        ),
        (
            [("Hoodie", 1, "M"), ("Hoodie", 1, "L")],
            "I'm keeping the medium and sending back the large",
            "open_return 1 Hoodie - L",
        ),
    ],
)
def test_only_the_units_that_are_meant_are_made_good(customer, lines, text, done):
    assert customer().buy_lines(*lines, **DELIVERED).write(text).write("Yes").done == [done]


@pytest.mark.parametrize(
    ("lines", "text", "removed"),
    [
        ([LAMP, BELL], "Please cancel the bell, I still want the lamp", "1 Bell"),
        ([LAMP, BELL], "Cancel everything except the lamp please", "1 Bell"),
        (
            [LAMP, BELL, PUMP],
            "Remove the bell and the pump, and just send the lamp",
            "1 Bell, 1 Pump",
        ),
        ([PENS, BELL], "I ordered one pen too many, can you take it off?", "1 Pen"),
        (
            [("Gants", 1), ("Bonnet", 1)],
            "Je veux annuler le bonnet et garder les gants",
            "1 Bonnet",
        ),
        ([PENS], "Could you take 2 off my order?", "2 Pen"),
        ([PENS], "I ordered 5 pens by accident and only need one. Can you fix it?", "4 Pen"),
        ([PENS], "Bitte die Menge von 5 auf 2 reduzieren", "3 Pen"),
    ],
)
def test_cancelling_some_units_leaves_the_rest(customer, lines, text, removed):
    ana = customer().buy_lines(*lines).write(text)
    assert ana.write("Yes, remove it").done == [f"cancel_items {removed}"]


def test_a_part_is_never_taken_for_the_whole_order(customer):
    ana = customer().buy_lines(LAMP, BELL).write("I'd like to cancel part of my order")
    assert ana.standing[:2] == ("waiting", "items_missing")
    assert ana.write("Cancel the bell").offered == "cancel_items 1 Bell"


@pytest.mark.parametrize(("named", "agrees"), [("bell", False), ("bell and pump", True)])
def test_a_yes_that_names_only_some_of_the_items_is_none(customer, named, agrees):
    ana = customer().buy_lines(LAMP, BELL, PUMP)
    ana.write("Remove the bell and the pump, and just send the lamp")
    ana.world.write(ana.ticket, phrase="yes", mentions=[Mention(words=word_digests(named))])
    ana.world.settle()
    assert ana.done == ["cancel_items 1 Bell, 1 Pump"] * agrees


def test_a_count_of_orders_is_none_of_units(customer):
    text = f"I placed two orders by mistake and only need one. Please cancel {NUMBER}"
    assert customer().buy_lines(PENS).write(text).offered == "cancel_order"


def test_asking_for_more_of_one_line_cancels_no_other(customer):
    ana = customer().buy_lines(PENS, BELL).write("Please change the quantity of pens to 8")
    assert "cancel_items 1 Bell" not in ana.write("Yes").done


@pytest.mark.parametrize(
    "reply",
    [
        "Yes, cancel the whole order",
        "Yes, remove the lamp",
        "Yes, exchange it",
        "Yes, and the lamp too",
    ],
)
def test_a_yes_to_removing_something_else_is_none(customer, reply):
    ana = customer().buy_lines(LAMP, BELL, PUMP).write("Remove the bell from my order please")
    assert ana.write(reply).done == []


@pytest.mark.parametrize(
    ("lines", "text"),
    [
        ([LAMP, BELL], "The lamp is smashed, so I want a refund. And I want to send back the bell"),
        ([LAMP, BELL], "The lamp is cracked and the bell is missing. Refund please"),
        ([LAMP, BELL], "Die Leuchte kam kaputt an. Die Klingel gefällt mir nicht, die geht zurück"),
        ([PENS], "One pen is broken and one is missing. Refund please"),
    ],
)
def test_claims_of_two_kinds_go_to_a_person(customer, lines, text):
    ana = customer().buy_lines(*lines, **DELIVERED).write(text)
    assert ana.standing[:2] == ("in_review", "second_request")


def test_a_product_that_is_on_two_lines_is_asked_about_and_not_left_out(customer):
    ana = customer().buy_lines(("Hoodie", 1, "M"), ("Hoodie", 1, "L"), BELL, **DELIVERED)
    assert ana.write("I'd like to return the hoodie and the bell").standing[1] == "items_missing"


@pytest.mark.parametrize("reason", ["wrong_item", "missing_item"])
def test_the_form_takes_a_wrong_or_missing_item(customer, reason):
    form = {"request": "refundry_request_reship", "reason": f"refundry_reason_{reason}"}
    ana = customer().buy_lines(PENS, BELL, **DELIVERED)
    assert ana.write("Hello", order=NUMBER, items="2 x Pen", **form).done == ["reship 2 Pen"]


def test_the_form_cancels_the_items_that_it_lists(customer):
    ana = customer().buy_lines(PENS, BELL)
    ana.write("Hello", order=NUMBER, request="refundry_request_cancel_items", items="Bell")
    assert ana.write("Yes").done == ["cancel_items 1 Bell"]
