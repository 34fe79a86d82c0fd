import pytest

from refundry.contracts.orders import Line
from tests.builders import a_policy, ago, an_order, usd
from tests.notifier.chat import Chat, a_mug, a_tea_set, goods

A_JOB = an_order("120", fulfilment="delivered", fulfilled_at=ago(2), paid=ago(3))
QUESTIONS = {
    "order": lambda: Chat(),
    "recent order": lambda: Chat(a_mug(), a_tea_set(id="ORD-1002"), order=None),
    "address": lambda: Chat(a_mug(fulfilment="pending"), intent="change_address"),
    "photo": lambda: Chat(a_mug("80"), origin="form", reason="damaged"),
    "photo and yes": lambda: Chat(a_mug("80"), reason="wrong_item"),
    "items": lambda: Chat(a_tea_set(), reason="damaged"),
    "count": lambda: Chat(a_mug("36", line={"quantity": 2}), reason="damaged"),
    "reason": lambda: Chat(a_mug()),
    "remedy": lambda: Chat(a_mug(), reason="damaged", remedy_open=True),
    "confirm": lambda: Chat(a_mug(), reason="damaged"),
    "identity": lambda: Chat(a_mug(), flagged=True),
    "offer": lambda: Chat(A_JOB, policy=a_policy("home-services"), reason="service_failed"),
}


@pytest.mark.parametrize("kind", QUESTIONS)
def test_a_question_comes_again_in_other_words_with_a_way_to_a_person(kind):
    chat = QUESTIONS[kind]()
    first, asked = chat.reply, chat.notice.reasons
    second = chat.write(flagged=kind == "identity").reply
    assert (chat.notice.again, chat.notice.reasons) == (True, asked)
    for words in ("We are sorry, ", "I want to talk to a person"):
        assert words in second
        assert words not in first
    assert "not been able to settle" in chat.write(flagged=kind == "identity").reply


@pytest.mark.parametrize("kind", QUESTIONS)
def test_a_reply_prints_as_many_numbered_choices_as_its_mark_says(kind):
    chat = QUESTIONS[kind]()
    for _ in range(2):
        places = [line[:2] for line in chat.reply.splitlines() if line[1:3] == ". "]
        assert places == [f"{n + 1}." for n in range(chat.notice.asked.listed)]
        chat.write(flagged=kind == "identity")


def test_remedies_are_listed_with_their_items_and_sum_and_a_number_is_said_to_be_consent():
    reply = QUESTIONS["remedy"]().reply
    assert "1. A refund of $18.00 to the card you paid with (Blue mug)\n" in reply
    assert "2. A free replacement, sent to the original address (Blue mug)\n" in reply
    assert "we will take that as your go-ahead" in reply


def test_counts_are_priced_for_that_many_units():
    reply = QUESTIONS["count"]().reply
    assert "How many" in reply
    assert "1. 1 x Blue mug, $18.00\n2. 2 x Blue mug, $36.00" in reply


def test_a_long_list_of_counts_is_shortened():
    reply = Chat(a_mug("100", line={"quantity": 50}), reason="missing_item").reply
    assert "3. 3 x Blue mug, $6.00\n…\n50. 50 x Blue mug, $100.00" in reply


@pytest.mark.parametrize(
    ("said", "promise"),
    [
        ({"reason": "damaged"}, "we will refund those at the prices shown"),
        ({"reason": "damaged", "origin": "form"}, "we will refund those at the prices shown"),
        ({"reason": "changed_mind"}, "We will then open a return"),
        ({"reason": "damaged", "remedy": "credit"}, "We will then add store credit"),
    ],
)
def test_a_list_of_items_promises_what_a_pick_then_does(said, promise):
    chat = Chat(a_tea_set(), **said)
    assert promise in chat.reply
    assert chat.write(picks=[2]).world.payouts


@pytest.mark.parametrize("said", [{"share": 20}, {"remedy_open": True}, {"intent": "reship"}])
def test_a_list_of_items_promises_nothing_where_a_pick_is_no_consent(said):
    chat = Chat(a_tea_set(), reason="damaged", **said)
    assert "1. Teapot, $40.00\n2. Milk jug, $24.00" in chat.reply
    assert "we will" not in chat.reply.lower()
    assert not chat.write(picks=[2]).world.payouts


def test_a_line_with_no_name_is_not_called_the_whole_order():
    lines = [Line(id="mug", price=usd("18")), Line(id="77", price=usd("9"))]
    assert "1. Blue mug, $18.00\n2. 77, $9.00" in Chat(goods(lines=lines), reason="damaged").reply


def test_recent_orders_are_listed_with_their_products_after_a_number_that_was_not_found():
    reply = Chat(a_mug(), a_tea_set(id="ORD-1002"), order="ORD-7").reply
    assert "We read ORD-7 as your order number, but could not find such an order." in reply
    assert "2. Order ORD-1002 of June 15, 2026, $64.00 (Teapot, Milk jug)" in reply


def test_an_order_that_we_chose_is_named_with_its_products_and_may_be_corrected():
    reply = Chat(a_tea_set(fulfilment="shipped"), order=None, intent="track_order").reply
    assert "your order ORD-1001 (Teapot, Milk jug). If you meant another" in reply


def test_a_doubted_sender_is_told_nothing_of_the_order():
    chat = Chat(a_mug(fulfilment="seller_cancelled"), flagged=True)
    assert not any(word in chat.reply for word in ("ORD", "18", "mug", "cancel"))


@pytest.mark.parametrize(
    ("order", "intent", "shown"),
    [
        (a_mug("280", fulfilment="seller_cancelled"), "refund_status", "we owe you $280.00"),
        (a_mug(fulfilment="lost"), "track_order", "your parcel was lost"),
        (a_mug(payments=["18.00", "18.00"]), "refund", "charged more than once"),
        (a_mug(line={"returned": 1}), "refund_status", "your return has reached us"),
        (a_mug(fulfilment="pending"), "refund", "has not left yet"),
    ],
)
def test_a_proposal_that_was_not_asked_for_begins_with_what_the_records_show(order, intent, shown):
    reply = Chat(order, intent=intent).reply
    assert reply.index(shown) < reply.index(" can ")


def test_a_proposal_says_so_if_a_person_must_still_approve_it():
    assert "will check it" in Chat(a_mug("280", fulfilment="pending"), intent="cancel_order").reply
    assert "will check it" not in Chat(a_mug(fulfilment="pending"), intent="cancel_order").reply


def test_a_photo_of_a_wrong_item_is_not_called_one_of_damage():
    reply = QUESTIONS["photo and yes"]().reply
    assert "a photo of what you received" in reply
    assert "damage" not in reply


def test_whoever_has_sent_the_goods_is_not_told_to_pack_them():
    chat = Chat(a_mug(return_open=True), reason="sent_back")
    assert chat.reply.startswith("Thank you for sending the goods")
    assert "pack" not in chat.reply
    assert "pack the items" in Chat(a_mug(), reason="changed_mind").write(phrase="yes").reply
