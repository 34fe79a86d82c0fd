"""Exchanges, from the customer's words to what the shop is told. The mails are model-written."""

import pytest

from tests.conversations.customer import DELIVERED, NUMBER

COAT = ("Coat", 1, "M", "S", "L", "XL")
CAP = ("Cap", 1, "Black", "Red", "White")
SCARF = ("Scarf", 1, "Red", "Grey")
# Its list is 1: "2", 2: "6", 3: "8".
DRESS = ("Dress", 1, "4", "2", "6", "8")
ON_FORM = {"order": NUMBER, "request": "refundry_request_exchange"}


@pytest.fixture
def has(customer):
    return lambda *lines, **details: customer().buy_lines(*lines, **details or DELIVERED)


@pytest.mark.parametrize(
    ("lines", "text", "offered"),
    [
        ([COAT], "The coat is too small. Could I swap it for a large?", "1 Coat - M for L"),
        ([CAP, SCARF], "Please change the cap to red", "1 Cap - Black for Red"),
        ([CAP, COAT], "Die Jacke ist zu eng, bitte in Größe L umtauschen", "1 Coat - M for L"),
        ([CAP, COAT], "I love the coat, but I need the next size up", "1 Coat - M for L"),
        ([("Dress", 3, "4", "2")], "Please exchange one of them for a 2", "1 Dress - 4 for 2"),
        (
            [COAT, ("Coat", 1, "L", "M", "XL")],
            "I'd like to swap the medium coat for an XL",
            "1 Coat - M for XL",
        ),
    ],
)
def test_a_variant_from_prose_is_proposed_and_needs_a_yes(has, lines, text, offered):
    ana = has(*lines).write(text)
    assert (ana.offered, ana.done) == (f"exchange {offered}", [])
    assert ana.write("Yes").done == [f"exchange {offered}"]


def test_the_colour_that_is_wanted_picks_no_other_order(has):
    ana = has(CAP)
    ana.buy("#2072", {"Scarf - Red": "12"}, **DELIVERED)
    assert ana.write("Could I exchange it for a red one?").standing == ("waiting", "order_missing")
    assert ana.write("The cap").offered == "exchange 1 Cap - Black for Red"


def test_a_size_is_no_count(has):
    ana = has(("Dress", 3, "4", "2")).write("Too big. Please exchange for size 2 instead")
    assert ana.standing == ("waiting", "items_missing")
    assert ana.write("1").offered == "exchange 1 Dress - 4 for 2"


def test_the_form_names_the_variant_and_its_field_outranks_its_text(has):
    ana = has(COAT, CAP, fulfilment="pending")
    ana.write("I first thought I'd need a small", **ON_FORM, items="Coat", variant="extra large")
    assert ana.write("Yes").done == ["exchange 1 Coat - M for XL"]
    assert ana.standing == ("completed",)


@pytest.mark.parametrize(
    ("answer", "variant"),
    [("3", "8"), ("6", "6"), ("The second", "6"), ("option 2", "6"), ("Size 2, please", "2")],
)
def test_an_answer_that_can_mean_one_listed_variant_only_is_consent(has, answer, variant):
    ana = has(DRESS).write("I'd like to exchange the dress for another size")
    assert ana.standing == ("waiting", "variant_missing", "confirm_action")
    assert ana.write(answer).done == [f"exchange 1 Dress - 4 for {variant}"]


@pytest.mark.parametrize(
    ("answer", "variant"),
    [("2", "2"), ("The 8, I suppose, though I am not sure", "8"), ("Size 6 and a refund", None)],
)
def test_any_other_answer_is_no_consent(has, answer, variant):
    ana = has(DRESS).write("I'd like to exchange the dress for another size").write(answer)
    assert ana.done == []
    assert variant is None or ana.offered == f"exchange 1 Dress - 4 for {variant}"


def test_a_number_is_no_consent_once_the_names_are_forgotten(has):
    ana = has(DRESS).write("I'd like to exchange the dress for another size")
    ana.ticket.personal_data = ana.ticket.personal_data.replace(variant_names={})
    assert ana.write("2").done == []


@pytest.mark.parametrize(
    "yes", ["Yes, exchange it", "Yes, the red", "Sí, cámbiala por favor", "Ja, bitte umtauschen"]
)
def test_a_yes_may_name_the_exchange(has, yes):
    assert has(CAP).write("Can I swap it for red?").write(yes).got == ["exchange"]


@pytest.mark.parametrize(
    "reply",
    ["Yes, in purple", "Yes, refund it", "Yes, but not the red", "Yes, remove it", "Yes, white"],
)
def test_a_yes_to_something_else_is_none(has, reply):
    assert has(CAP).write("Can I swap it for red?").write(reply).done == []


@pytest.mark.parametrize(
    "correction", ["No, white please", "Yes, in white", "Sorry, I meant white"]
)
def test_a_correction_replaces_the_variant_and_needs_its_own_yes(has, correction):
    ana = has(CAP, ("Scarf", 1, "White", "Grey")).write("Can I swap the cap for red?")
    assert (ana.write(correction).offered, ana.done) == ("exchange 1 Cap - Black for White", [])
    assert ana.write("Yes").done == ["exchange 1 Cap - Black for White"]


@pytest.mark.parametrize(
    "text",
    [
        "I ordered black and you sent a red one. Please exchange it for the black cap",
        "You sent the cap in a different colour from the one I ordered. I'd like it exchanged",
        "The cap is torn. Please exchange it for a new one",
    ],
)
def test_wanting_what_was_ordered_is_a_replacement(has, text):
    assert has(CAP, SCARF).write(text).write("Yes").done == ["reship 1 Cap - Black"]


@pytest.mark.parametrize(
    ("variant", "offered"),
    [
        (None, "reship 1 Cap - Black"),
        ("black", "reship 1 Cap - Black"),
        ("red", "exchange 1 Cap - Black for Red"),
    ],
)
def test_a_faulty_item_is_exchanged_only_for_another_variant(has, variant, offered):
    ana = has(CAP).write("Hello", **ON_FORM, reason="refundry_reason_damaged", variant=variant)
    assert (ana.offered, ana.done) == (offered, [])


def test_several_lines_to_exchange_go_to_a_person(has):
    ana = has(COAT, CAP).write("Please exchange the coat for an L and the cap for a red one")
    assert ana.standing == ("in_review", "unsupported_request")


def test_a_shop_that_makes_no_exchanges_has_a_person_do_it(has):
    ana = has(COAT, **DELIVERED, unit_actions=()).write("Can I swap it for a large?")
    assert ana.standing == ("in_review", "unsupported_request")


def test_advice_on_sizes_is_no_exchange(has):
    ana = has(COAT).write("I'm usually a medium, should I go for a large in your hoodies?")
    assert ana.ticket.case.claim is None


@pytest.mark.parametrize(
    "text",
    ["Any news?", "I have posted the return today", "When will the exchange be sent out?"],
)
def test_asking_after_an_exchange_keeps_it_waiting_for_the_goods(has, text):
    ana = has(COAT).write("Can I swap it for a large?").write("Yes").write(text)
    assert ana.standing == ("waiting", "awaiting_return")
    ana.world.receive(NUMBER, a=1)
    assert ana.write("Any news?").got == ["exchange", "release_exchange"]


@pytest.mark.parametrize("text", ["Please refund me instead", "Could you make that an XL instead?"])
def test_another_wish_while_the_goods_are_awaited_goes_to_a_person(has, text):
    ana = has(COAT).write("Can I swap it for a large?").write("Yes").write(text)
    assert (ana.standing[:2], ana.got) == (("in_review", "second_request"), ["exchange"])


def test_a_yes_to_an_exchange_before_dispatch_opens_no_return(has):
    ana = has(CAP, fulfilment="pending").write("Can I swap it for red?")
    ana.world.change(NUMBER, **{key: DELIVERED[key] for key in ("fulfilment", "fulfilled_at")})
    assert (ana.write("Yes").done, ana.standing) == ([], ("waiting", "confirm_action"))
    assert ana.write("Yes").standing == ("waiting", "awaiting_return")


@pytest.mark.parametrize("request_", ["Can I swap it for red?", "I'd like to return the cap"])
@pytest.mark.parametrize("number", ["88123456", "#2072"])
def test_another_number_does_not_end_the_wait_for_the_goods(has, request_, number):
    ana = has(CAP).write(request_).write("Yes")
    ana.buy("#2072", {"Scarf - Red": "12"}, **DELIVERED)
    assert ana.write(number).standing == ("waiting", "awaiting_return")
    ana.world.receive(NUMBER, a=1)
    ana.world.wait(days=1)
    ana.world.settle()
    assert (ana.standing, len(ana.done)) == (("completed",), 2)


def test_a_request_about_another_order_goes_to_a_person_while_goods_are_awaited(has):
    ana = has(CAP).write("Can I swap it for red?").write("Yes")
    assert ana.write("Where is my order #2072?").standing[:2] == ("in_review", "second_request")
    assert ana.ticket.case.claim.order == NUMBER
