from refundry.connectors.zendesk.records import Audit, History, Ticket, User
from refundry.contracts.codes import Action, Reason, Refusal, Rule
from refundry.contracts.reconciliation import BreakKind
from refundry.contracts.shop import Shop
from refundry.notifier import explanations
from refundry.notifier.updates import Updates, parts_of
from refundry.runtime.settings import Zendesk, ZendeskFields
from tests.builders import NOW, a_policy, ago, an_order, usd
from tests.decision.world import WORDING, World

CUSTOMER, REFUNDRY, REVIEW_GROUP = 1, 2, 3
FIELDS = ZendeskFields(order=10, click_action=11, click_amount=12, rule=13)
UPDATES = Updates(
    Zendesk(url="https://help.example", user_id=REFUNDRY, fields=FIELDS),
    Shop(brand_id=1, form_id=1, review_group_id=REVIEW_GROUP, order_pattern="x"),
    WORDING,
)


def notice_for(order, sender="ana", prepare=lambda world: None):
    world = World(a_policy())
    world.sell(order)
    prepare(world)
    ticket = world.open(sender, order=order.id)
    world.settle()
    return world.notices(ticket)[-1]


def update_for(notice, comments=1, **ticket):
    comment = {"type": "Comment", "author_id": CUSTOMER, "public": True}
    history = History(
        Ticket(id=1, status="open", requester_id=CUSTOMER, updated_at="", **ticket),
        (Audit(id=1, created_at=NOW, events=[comment]),) * comments,
        {CUSTOMER: User(id=CUSTOMER)},
    )
    part = parts_of(notice)[0]
    return UPDATES.full(notice, part, getattr(WORDING, part.kind)(notice), history)


def test_every_code_has_words():
    assert set(explanations.REASONS) == set(Reason)
    assert set(explanations.ACTIONS) == set(Action)
    assert set(explanations.BREAKS) == set(BreakKind)
    assert set(explanations.RULES) == set(Rule)
    assert set(explanations.REFUSALS) == set(Refusal)


def test_a_payout_is_one_update_that_tells_solves_and_records():
    notice = notice_for(an_order())
    update = update_for(notice, tags=["vip", "refundry_waiting"])
    assert len(parts_of(notice)) == 1
    assert "$45.00 to the card you paid with (reference re_" in update["comment"]["body"]
    assert (update["status"], update["tags"]) == ("solved", ["vip", "refundry_completed"])
    assert update["custom_fields"] == [{"id": 13, "value": "withdrawal"}]


def test_a_ticket_is_never_solved_over_a_comment_that_we_have_not_read():
    update = update_for(notice_for(an_order()), comments=2)
    assert "comment" in update
    assert "status" not in update


def test_a_clicks_fields_are_cleared_with_their_tags():
    filled = [{"id": 10, "value": "ORD-1001"}, {"id": 11, "value": "x"}, {"id": 12, "value": "9"}]
    notice = notice_for(an_order("280"))
    update = update_for(notice, custom_fields=filled, tags=["refundry_action_approve"])
    assert update["custom_fields"] == [{"id": 11, "value": None}, {"id": 12, "value": None}]
    assert (update["tags"], update["group_id"]) == (["refundry_in_review"], REVIEW_GROUP)


def test_a_stranger_learns_nothing_of_the_order():
    notice = notice_for(an_order("47.11"), sender="eve")
    assert not any(character.isdigit() for character in WORDING.reply(notice))
    assert "The requester is not the payer." in WORDING.note(notice)


def test_a_refusal_says_why_and_how_to_appeal():
    reply = WORDING.reply(notice_for(an_order(paid=ago(8))))
    assert "paid on June 7, 2026, and that you asked on June 15, 2026." in reply
    assert "within 7 days of payment" in reply
    assert "a person will look at it again" in reply


def test_the_note_is_the_whole_approval_screen():
    order = an_order("1200", manual_review=True)
    notice = notice_for(order, prepare=lambda world: world.refund(order.id, "pay_1", usd("20")))
    note = WORDING.note(notice)
    assert note.startswith("**Refundry: 1,180.00 USD needs the owner.**")
    for shown in (
        "1,180.00 USD back to card payment `pay_1`",
        "**Rule:** `withdrawal`",
        "Paid: 1,200.00 USD settled on 2026-06-14",
        "2026-06-15: 20.00 USD on this order, outside Refundry",
        "**Unusual**",
        *(f"- `{gate}`: " for gate in notice.verdict.proposal.gates),
    ):
        assert shown in note
    assert len(notice.verdict.proposal.gates) == 5
