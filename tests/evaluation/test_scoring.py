import json

import pytest

from refundry.admin.evaluation.cases import SHIPPED, KnownCase, KnownOutcome, add_cases, read_cases
from refundry.admin.evaluation.scoring import marks
from refundry.contracts.codes import Rule
from refundry.contracts.documents import BadInput
from refundry.rules.presets import ORDER_PATTERNS
from refundry.rules.verdict import decide
from tests.builders import a_policy, ago, an_order, facts_of, usd
from tests.evaluation.command import refundry

PAYS = facts_of(an_order("45.00"))
NEEDS_APPROVAL = facts_of(an_order("400.00"))
DECLINES = facts_of(an_order(paid=ago(8)))
ASKS = facts_of(claim={"verified": False})
REFERS = facts_of(claim={"sender": "stranger"})


def grant(amount="45.00", **changes):
    usual = {"action": "refund", "amount": usd(amount), "rule": "withdrawal", "help": "unwanted"}
    return KnownOutcome(decision="grant", **usual | changes)


def a_case(name="a case", known=None, preset="academy"):
    return KnownCase(name=name, preset=preset, known=known or grant(), facts=PAYS)


def test_the_shipped_set_passes_and_covers_every_preset_and_rule():
    cases = [case for _, case in read_cases(SHIPPED)]
    result = refundry("eval")
    assert result.exit_code == 0
    assert result.stdout.endswith(f"{len(cases)} of {len(cases)} cases passed.\n")
    assert len({case.name for case in cases}) == len(cases)
    assert {case.preset for case in cases} == set(ORDER_PATTERNS)
    # In every preset `returns.keep_up_to` is zero, which keeps that one off.
    assert {case.known.rule for case in cases} >= set(Rule) - {Rule.RETURNLESS}


@pytest.mark.parametrize(
    ("facts", "known", "wrong"),
    [
        (PAYS, grant(), []),
        (PAYS, grant(rule="seller_cancelled"), ["rule"]),
        (PAYS, grant(rule="none"), ["rule"]),
        (PAYS, grant("44.99"), ["decision"]),
        (PAYS, grant(action="credit"), ["decision"]),
        (PAYS, grant(help="required"), ["help"]),
        (PAYS, grant(help="allowed"), []),
        (PAYS, KnownOutcome(decision="decline", help="allowed"), ["decision", "help"]),
        (PAYS, KnownOutcome(decision="refer", help="required"), ["decision", "help"]),
        (NEEDS_APPROVAL, grant("400.00"), ["help"]),
        (NEEDS_APPROVAL, grant("400.00", help="required"), []),
        (NEEDS_APPROVAL, grant("300.00", help="allowed"), ["decision"]),
        (NEEDS_APPROVAL, grant("400.00", help="required", reasons=["needs_owner"]), ["rule"]),
        (
            DECLINES,
            KnownOutcome(decision="decline", help="unwanted", reasons=["not_paid"]),
            ["rule"],
        ),
        (DECLINES, grant(rule=None, help="allowed"), ["decision", "help"]),
        (ASKS, grant(rule=None), ["decision"]),
        (ASKS, grant(rule=None, help="allowed"), []),
        (REFERS, grant(rule=None, help="required"), []),
        (REFERS, grant(help="required"), ["decision"]),
        (REFERS, KnownOutcome(decision="decline", help="unwanted"), ["decision", "help"]),
    ],
)
def test_each_score_fails_for_its_own_reason(facts, known, wrong):
    found = marks(known, decide(facts, a_policy()))
    assert [name for name in found if not found[name]] == wrong


def test_a_right_payout_under_the_wrong_rule_fails_the_command(tmp_path):
    file = tmp_path / "cases.jsonl"
    add_cases(file, [a_case("fine"), a_case("misruled", grant(rule="seller_cancelled"))])
    result = refundry("eval", file)
    assert result.exit_code == 1
    assert f"{file}: line 2: misruled\n  wrong: rule\n" in result.stdout
    assert "found: refund 45.00 USD under withdrawal" in result.stdout
    assert json.loads(refundry("eval", file, "--json").stdout)["scores"] == {
        "decision": {"right": 2, "of": 2},
        "rule": {"right": 1, "of": 2},
        "help": {"right": 2, "of": 2},
    }


@pytest.mark.parametrize(("mode", "status"), [("shadow", 0), ("auto", 0), ("approve", 1)])
def test_a_policy_file_replaces_the_preset_and_its_shadow_counts_as_auto(tmp_path, mode, status):
    file, policy = tmp_path / "cases.jsonl", tmp_path / "policy.toml"
    add_cases(file, [a_case(preset="retail")])
    policy.write_text(f'preset="academy"\nversion="1"\nauthor="me"\nactions.refund="{mode}"')
    assert refundry("eval", "--policy", policy, file).exit_code == status


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_read_and_added_to_like_a_clean_one(tmp_path, encoding):
    file, cases = tmp_path / "cases.jsonl", [a_case("café"), a_case("b"), a_case("c")]
    file.write_bytes(f"{cases[0].line}\r\n\r\n  \r\n{cases[1].line}".encode(encoding))
    assert add_cases(file, cases) == 1
    assert [case for _, case in read_cases(file)] == cases


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"verified"', '"verifed"', "facts.claim.verifed: unknown key"),
        ('"academy"', '"school"', "preset: choose from academy"),
        ('"preset":"academy",', "", "this case names no preset"),
        ('"action":"refund",', "", "known: a grant needs an action"),
        ('"UTC"', '"Mars"', "facts: time_zone: not a time zone"),
        ('"minor":0,"currency":"USD"', '"minor":0,"currency":"EUR"', "facts: they do not fit"),
        ('"name"', "name", "Invalid JSON"),
        ("a case", "café", "not UTF-8"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_line(tmp_path, old, new, cause):
    file, line = tmp_path / "cases.jsonl", a_case().line
    file.write_text(f"{line}\n\n{line.replace(old, new)}\n", "cp1252")
    with pytest.raises(BadInput) as mistake:
        refundry("eval", file)
    assert str(mistake.value).startswith(f"{file}: line 3: {cause}")


def test_a_file_without_cases_does_not_pass(tmp_path):
    (tmp_path / "empty").touch()
    with pytest.raises(BadInput, match="holds no case"):
        refundry("eval", tmp_path / "empty")


def test_a_file_that_holds_something_else_is_left_as_it_was(tmp_path):
    file = tmp_path / "records.jsonl"
    file.write_text('{"id": 1}\n')
    with pytest.raises(BadInput, match="line 1"):
        add_cases(file, [a_case()])
    assert [(f.name, f.read_text()) for f in tmp_path.iterdir()] == [(file.name, '{"id": 1}\n')]
