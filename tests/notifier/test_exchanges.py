"""What a customer and a reviewer read about an exchange."""

import pytest

from refundry.admin.preview.examples import ExampleConversation
from refundry.admin.preview.player import ExamplePlayer
from tests.builders import NOW
from tests.decision.world import WORDING

SIZES = {"M": 50, "S": 45, "L": 50, "XL": 55, "XS": 45}
# Two, at a fifth off.
SHIRTS = {"price": 80, "quantity": 2, "variants": SIZES, "sold_out": ["XS"]}
YES, BACK = {"reading": {"phrase": "yes"}}, {"received": ["Shirt"]}


def play(fulfilment, wants, *steps):
    """Returns the notices of a request to exchange both shirts, at a shop with a return fee."""
    request = {"intent": "exchange", "order": "1042", "everything": True}
    example = ExampleConversation(
        title="An exchange",
        policy={"returns": {"fee": "5"}},
        orders=[{"items": {"Shirt": SHIRTS}, "fulfilment": fulfilment}],
        steps=[step | {"told": ""} for step in ({"reading": request, "wants": wants}, *steps)],
    )
    return [n for _, notices in ExamplePlayer(example, "USD", "UTC", NOW).play() for n in notices]


def replies(*arguments):
    return [WORDING.compose_reply(notice).body for notice in play(*arguments) if notice.reply]


def test_the_difference_beside_a_variant_is_what_a_pick_of_it_refunds():
    question, done = replies("pending", "", {"reading": {"picks": [1]}})
    assert ":\n1. S (costs less: we refund $8.00)\n2. L\n\n" in question
    assert "your choice as your go-ahead" in question
    assert "- You ordered: 2 x Shirt\n- You get instead: 2 x S" in done
    assert "- $8.00 to the card" in done


def test_a_pick_is_called_agreement_only_where_it_is():
    (question,) = play("pending", "")
    assert "go-ahead" not in WORDING.reply(question.replace(reasons=question.reasons[:1]))


def test_an_exchange_after_delivery_has_no_fee_and_refunds_the_difference_only_at_its_end():
    proposal, letter, released = replies("delivered", "S", YES, BACK)
    for reply in (proposal, letter):
        assert "with no fee" in reply
        assert "the difference of $8.00 when we send it" in reply
    assert "The last day to send your parcel is June 29, 2026." in letter
    assert ("has reached us" in released, "- $8.00 to the card" in released) == (True, True)
    assert "$5.00" not in proposal + letter + released


@pytest.mark.parametrize(
    ("wants", "to_customer", "to_reviewer"),
    [
        ("XS", "not in stock", "wants XS, and the shop has none in stock"),
        ("XL", "costs more", "wants XL at 55.00 USD each, and bought at 50.00 USD"),
    ],
)
def test_a_variant_that_cannot_be_given_is_explained_to_both(wants, to_customer, to_reviewer):
    (notice,) = play("delivered", wants)
    assert to_customer in WORDING.reply(notice)
    assert to_reviewer in WORDING.note(notice)
