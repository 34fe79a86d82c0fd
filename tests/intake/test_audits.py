import pytest

from refundry.contracts.tickets import AskedQuestion
from refundry.contracts.typed_amount import TypedAmount
from refundry.intake.domain.audits import AuditReader
from refundry.ports.helpdesk_records import Audit, History, Ticket, User
from refundry.runtime.config.settings import Zendesk, ZendeskFields
from tests.builders import NOW

CUSTOMER, COPIED, AGENT, COLLEAGUE, SUSPENDED, REFUNDRY = 1, 2, 3, 4, 5, 6
ORDER, ACTION, AMOUNT, REASON = 11, 12, 13, 14
USERS = [
    User(id=CUSTOMER, name="Ana Lima"),
    User(id=COPIED, name="Bo"),
    *(User(id=id_, role="agent") for id_ in (AGENT, COLLEAGUE, REFUNDRY)),
    User(id=SUSPENDED, role="agent", suspended=True),
]
FIELDS = ZendeskFields(order=ORDER, click_action=ACTION, click_amount=AMOUNT, click_reason=REASON)
BY_RULE = {"channel": "rule"}


def says(author, body="Hello", public=True, **more):
    return {"type": "Comment", "author_id": author, "body": body, "public": public, **more}


def sets(field, value, kind="Change", **more):
    return {"type": kind, "field_name": str(field), "value": value, **more}


def audit(author, *events, channel="web", **metadata):
    return {
        "author_id": author,
        "events": events,
        "via": {"channel": channel},
        "metadata": metadata,
    }


def ours(public, prompt=None, author=REFUNDRY, asked=None):
    mark = {"refundry": {"key": "k", "prompt": prompt, "asked": asked}}
    return audit(author, says(author, public=public), channel="api", custom=mark)


def entries(*audits, after=0, requester=CUSTOMER, **options):
    history = History(
        Ticket(id=1, status="open", requester_id=requester, updated_at=""),
        tuple(Audit(id=n, created_at=NOW, **a) for n, a in enumerate(audits, start=1)),
        {user.id: user for user in USERS},
    )
    zendesk = Zendesk(url="https://help.example", user_id=REFUNDRY, fields=FIELDS)
    return list(AuditReader(history, zendesk, **options).entries(after))


APPROVE = sets(ACTION, "refundry_action_approve")


def test_only_the_requesters_public_words_are_passed_on():
    found = entries(
        audit(CUSTOMER, says(CUSTOMER, "mine"), {"type": "SomethingNew", "value": {"a": 1}}),
        audit(COPIED, says(COPIED, "a cc")),
        audit(AGENT, says(AGENT, "a note", public=False)),
        audit(AGENT, says(AGENT, "a trigger's", via=BY_RULE)),
        ours(public=True),
    )
    assert [getattr(entry, "text", entry.kind) for entry in found] == ["mine", "other"]


def test_a_form_field_counts_only_in_the_requesters_audit_that_set_it():
    first, second = entries(
        audit(CUSTOMER, says(CUSTOMER), sets(ORDER, "ORD-1001", "Create")),
        audit(AGENT, sets(ORDER, "ORD-2002")),
        audit(CUSTOMER, says(CUSTOMER), sets(ORDER, "ORD-3003", via=BY_RULE)),
    )
    assert (first.form.order, second.form) == ("ORD-1001", None)


@pytest.mark.parametrize(
    ("author", "metadata", "flagged"),
    [
        (CUSTOMER, {}, False),
        (CUSTOMER, {"flags": [5]}, False),
        (CUSTOMER, {"flags": [5], "trusted": False}, False),
        (CUSTOMER, {"flags": [16, 18]}, False),
        (CUSTOMER, {"flags": [15], "flags_options": {"15": {"trusted": True}}}, False),
        (CUSTOMER, {"flags": [15], "flags_options": {"15": {"trusted": False}}}, True),
        (CUSTOMER, {"flags": [15], "flags_options": []}, True),
        (CUSTOMER, {"flags": [15, 99], "flags_options": {"15": {"trusted": True}}}, True),
        (CUSTOMER, {"flags": [3], "flags_options": {"3": {"trusted": True}}}, True),
        (CUSTOMER, {"flags": [3, 5]}, True),
        (CUSTOMER, {"flags": [3]}, True),
        (CUSTOMER, {"flags": [99]}, True),
        (CUSTOMER, {"trusted": False}, True),
        (AGENT, {}, True),
    ],
)
def test_any_doubt_about_who_wrote_a_message_flags_it(author, metadata, flagged):
    (message,) = entries(audit(author, says(CUSTOMER), **metadata))
    assert message.flagged is flagged


ASKED = {"about": ["confirm_action"], "action": "refund"}


@pytest.mark.parametrize("after", [0, 2])
@pytest.mark.parametrize(
    ("between", "stands"),
    [
        (ours(public=True, asked=ASKED), True),
        (ours(public=False, prompt=2), True),
        (audit(AGENT, says(AGENT, public=False)), True),
        (audit(CUSTOMER, says(CUSTOMER)), True),
        (audit(COPIED, says(COPIED)), True),
        (ours(public=True), False),
        (ours(public=True, prompt=2), False),
        (audit(AGENT, says(AGENT)), False),
    ],
)
def test_our_question_stands_until_the_shop_says_something_else_in_public(between, stands, after):
    question, reply = ours(public=True, prompt=1, asked=ASKED), audit(CUSTOMER, says(CUSTOMER))
    *_, message = entries(question, between, reply, after=after)
    assert message.asked == (AskedQuestion(**ASKED) if stands else None)


def test_a_message_names_its_author_and_knows_a_signature_that_was_passed_on_earlier():
    first, second = (audit(CUSTOMER, says(CUSTOMER, f"{w}\nAna\nCEO")) for w in ("Refund", "Yes"))
    (message,) = entries(first, second, after=1)
    assert (message.author, message.repeated_lines) == ("Ana Lima", 2)


@pytest.mark.parametrize(
    ("plain_body", "text"),
    [
        ("Yes \n &nbsp; \n Ana \n &nbsp;", "Yes\n\nAna"),
        ("5 Elm Row\n\nLeeds \n &nbsp; \n\n Ana", "5 Elm Row\nLeeds\n\nAna"),
        ("Q&amp;A &lt;3 &amp;nbsp;", "Q&A <3 &nbsp;"),
        (f"Yes&#{'9' * 5000};&#0;&#xD800;", "Yes\ufffd\ufffd"),
    ],
    ids=["blank lines", "line breaks", "once", "impossible numbers"],
)
def test_a_comments_escapes_are_undone(plain_body, text):
    (message,) = entries(audit(CUSTOMER, says(CUSTOMER, plain_body=plain_body)))
    assert message.text == text


def test_a_card_number_is_masked_however_its_spaces_are_escaped():
    card = says(CUSTOMER, plain_body="4242&nbsp;4242&nbsp;4242&nbsp;4242")
    (message,) = entries(audit(CUSTOMER, card))
    assert message.text.count("4242") <= 1


def mailed(author, address, **metadata):
    via = {"channel": "email", "source": {"from": {"address": address}}}
    return audit(author, says(author), **metadata) | {"via": via}


@pytest.mark.parametrize(
    ("made", "automatic"),
    [
        (mailed(CUSTOMER, "ana@example.com"), False),
        (mailed(CUSTOMER, "ana@example.com", flags=[4]), True),
        (mailed(CUSTOMER, "MAILER-DAEMON@example.com"), True),
        (mailed(CUSTOMER, "postmaster@example.com"), True),
        (mailed(COPIED, "bo@example.com", flags=[4]), True),
    ],
)
def test_bounces_and_auto_replies_are_marked_as_automatic(made, automatic):
    (message,) = entries(made)
    assert message.automatic is automatic


def test_a_reply_or_click_answers_our_latest_prompt_before_it():
    reply, click = entries(
        ours(public=True, prompt=1),
        ours(public=False, prompt=2),
        ours(public=False),
        ours(public=False, prompt=9, author=COLLEAGUE),
        audit(CUSTOMER, says(CUSTOMER)),
        audit(AGENT, APPROVE),
        ours(public=False, prompt=3),
        after=4,
    )
    assert (reply.answers, click.answers) == (1, 2)


@pytest.mark.parametrize(
    ("made", "requester", "independent"),
    [
        (audit(AGENT, APPROVE), CUSTOMER, True),
        (audit(AGENT, APPROVE), AGENT, False),
        (audit(CUSTOMER, APPROVE), CUSTOMER, False),
        (audit(COPIED, APPROVE), CUSTOMER, False),
        (audit(REFUNDRY, APPROVE), CUSTOMER, False),
        (audit(SUSPENDED, APPROVE), CUSTOMER, False),
        (audit(-1, APPROVE, channel="rule"), CUSTOMER, False),
        (audit(AGENT, APPROVE, channel="email"), CUSTOMER, False),
        (audit(AGENT, APPROVE, channel="api"), CUSTOMER, False),
        (audit(AGENT, APPROVE | {"via": BY_RULE}), CUSTOMER, False),
    ],
)
def test_a_click_must_be_an_independent_agents_own_act(made, requester, independent):
    (click,) = entries(made, requester=requester)
    assert click.by_independent_agent is independent


def test_a_tag_or_an_inherited_field_is_no_click():
    tagged = sets("tags", ["refundry_action_approve"])
    assert entries(audit(AGENT, APPROVE | {"type": "Create"}), audit(AGENT, tagged)) == []


@pytest.mark.parametrize(
    ("typist", "amount", "reason"),
    [(AGENT, TypedAmount(digits="90"), "goodwill"), (COLLEAGUE, TypedAmount(), None)],
)
def test_an_amount_or_reason_counts_only_from_the_clickers_own_hand(typist, amount, reason):
    typed = audit(typist, sets(AMOUNT, "90"), sets(REASON, "refundry_review_goodwill"))
    (click,) = entries(typed, audit(AGENT, APPROVE))
    assert (click.amount, click.reason) == (amount, reason)


def test_submitting_a_click_as_solved_does_not_take_the_case_over():
    solved = sets("status", "solved")
    assert [entry.kind for entry in entries(audit(AGENT, APPROVE, solved))] == ["click"]
    assert [entry.act for entry in entries(audit(AGENT, solved))] == ["solved"]


def test_text_beyond_what_an_event_holds_is_marked_as_unread():
    count = 2 * 2**20 // 60_000 + 1
    found = entries(*[audit(CUSTOMER, says(CUSTOMER, "x" * 60_000 + "\0"))] * count)
    assert [message.text for message in found] == ["x" * 60_000] * (count - 1) + [None]


@pytest.mark.parametrize(
    ("via", "counts"),
    [
        ({"channel": "rule", "source": {"rel": "macro"}}, True),
        ({"channel": "Macro"}, True),
        ({"channel": "rule", "source": {"rel": "trigger"}}, False),
    ],
)
def test_what_a_macro_sets_is_the_agents_own_act_and_what_a_trigger_sets_is_not(via, counts):
    (click,) = entries(audit(AGENT, APPROVE | {"via": via}))
    replied = entries(audit(AGENT, says(AGENT, via=via)))
    assert (click.by_independent_agent, bool(replied)) == (counts, counts)


def test_less_text_is_read_where_the_brokers_take_smaller_events():
    found = entries(*[audit(CUSTOMER, says(CUSTOMER, '"' * 60_000))] * 40, max_event_bytes=2**21)
    assert [message.text is None for message in found] == [False] * 8 + [True] * 32
    assert sum(len(message.model_dump_json()) for message in found) < 2**21
