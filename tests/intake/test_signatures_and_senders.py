import pytest

from refundry.contracts.shop import Escalation
from refundry.intake.domain.senders import EscalationList
from refundry.intake.domain.signatures import SignatureDetector
from refundry.ports.helpdesk_records import History, Ticket, User

SIGNED = "Ana Lima\n \nBuyer\n+1 555 0100"
FIRST = f"Hello,\nThe mug is broken.\n{SIGNED}"


@pytest.mark.parametrize(
    ("earlier", "text", "kept"),
    [
        (FIRST, f"Yes\n\n{SIGNED}\n\n", ["Yes"]),
        (FIRST, f"Yes\nbut only the mug\n{SIGNED}", ["Yes", "but only the mug"]),
        (f"{FIRST}\nThis mail is confidential.", f"Yes\n{SIGNED}", ["Yes"]),
        (FIRST, f"Yes\n{SIGNED}\nOn 3 May, Shop wrote:\n> Shall we?\n> > Ana Lima", ["Yes"]),
        (FIRST, f"Yes\n{SIGNED}\nFrom: Shop <help@shop.example>\nShall we?", ["Yes"]),
        (f"{FIRST}\n-----Original Message-----\nFrom: a@b.example\nHi", f"Yes\n{SIGNED}", ["Yes"]),
        (FIRST, f"Yes\n{SIGNED}\nPS not the lid", None),
        (FIRST, f"Yes\n{SIGNED}\n> Shall we?\nnot the lid", None),
        (FIRST, "Yes\nThe mug is broken.", None),
        ("Only the mug", "Yes\nOnly the mug", None),
        ("Yes", "Yes", None),
    ],
)
def test_only_an_ending_that_was_seen_before_is_counted_as_repeated(earlier, text, kept):
    signatures = SignatureDetector()
    assert signatures.repeated_lines(earlier) == 0
    lines = [line for line in text.split("\n") if line.strip()]
    assert lines[: len(lines) - signatures.repeated_lines(text)] == (kept or lines)


@pytest.mark.parametrize(
    ("email", "tags", "listed"),
    [
        ("ana@example.com", ["other"], False),
        ("ana@example.com", ["other", "vip"], True),
        ("BO@example.com", [], True),
        ("ana@Press.example", [], True),
        ("ana@express.example", [], False),
        (None, [], False),
    ],
)
def test_a_shop_lists_tickets_by_tag_address_or_domain_in_any_case(email, tags, listed):
    shops = EscalationList(Escalation(tags=["VIP"], senders=["bo@Example.com", "@press.example"]))
    ticket = Ticket(id=1, status="new", requester_id=7, updated_at="", tags=tags)
    assert shops.includes(History(ticket, (), {7: User(id=7, email=email)})) is listed


@pytest.mark.parametrize(
    ("listed", "said"),
    [
        ({"senders": ["wholesale.example"]}, "give one address"),
        ({"senders": ["Ann <ann@example.com>"]}, "give one address"),
        ({"senders": ["ann@example.com, bo@example.com"]}, "give one address"),
        ({"words": ["!!!"]}, "could never be found"),
    ],
)
def test_an_entry_that_could_never_match_is_refused(listed, said):
    with pytest.raises(ValueError, match=said):
        Escalation(**listed)
