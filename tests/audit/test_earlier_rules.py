"""Records are checked by the rules that they name. The stored export is of rules 1.1."""

import ast
import copy
import json
import subprocess
import sys
import sysconfig
import tarfile
import zipfile

import pytest

from benchmarks import history
from refundry.audit.verify import releases, rule_checks
from refundry.audit.verify.releases import CHECKOUT, RELEASES, RulesVersion, source_in, source_of
from refundry.audit.verify.replay import CURRENT
from refundry.contracts.documents import BadInput
from tests.audit.forging import STORED, a_payout, first, refundry, rewritten

FIRST = RELEASES[RulesVersion(1, 1)]
VERIFY = ("audit", "verify", STORED / "records.jsonl", "--key", STORED / "public.pem")


def label(record, version):
    record["data"] |= {"rules_version": version[0], "authority_version": version[1]}
    return record


def still_in_review(records):
    last = {r["subject"]: r for r in records if r["type"] == "refundry.case_moved.v1"}
    return [record for record in last.values() if record["data"]["state"] == "in_review"]


def followed(record, version, period=2):
    """The customer writes again on a case that is in review."""
    later = copy.deepcopy(record) | {"id": f"{record['id']}+", "period": period}
    later["data"] |= {"trigger": "customer", "previous": "in_review", "verdict": None}
    later["data"]["sequence"] += 1
    return label(later, version)


@pytest.fixture
def todays(tmp_path):
    history.write(12, tmp_path / "today")
    return list(map(json.loads, (tmp_path / "today/records.jsonl").read_text().splitlines()))


def test_todays_rules_are_not_asked_about_earlier_records(check, records, monkeypatch):
    for name in ("decide", "assess", "is_allowed", "role_of", "Policy"):
        monkeypatch.delattr(rule_checks, name)
    used = [(u.shop, u.version, u.transitions) for u in check(records).earlier_rules]
    assert used == [("shop2", "1.1", 3), ("shop4", "1.1", 29)]


def test_one_export_holds_both_rules_and_a_forged_verdict_fails_under_each(check, records, todays):
    both = [*records, followed(still_in_review(records)[0], CURRENT), *todays]
    assert {used.shop for used in check(rewritten(both)).earlier_rules} == {"shop2", "shop4"}
    for part in (todays, records):
        forged = a_payout(part)
        forged["data"]["verdict"]["proposal"]["amount"]["minor"] += 1
        bad = check(rewritten(both))
        assert (bad.id, "give another verdict" in bad.cause) == (forged["id"], True)


def test_a_forged_assessment_of_an_earlier_dispute_fails(check, records):
    first(records, "dispute_moved")["data"]["assessment"]["advice"] = "investigate"
    assert "another assessment" in check(rewritten(records)).cause


def test_a_case_never_goes_back_to_earlier_rules(check, records):
    upgraded = followed(still_in_review(records)[0], CURRENT)
    bad = check(rewritten([*records, upgraded, followed(upgraded, (1, 1))]))
    assert bad.cause == f"it names rules 1.1, and its case was already under rules {CURRENT}"


def test_a_shop_never_goes_back_to_earlier_rules_after_a_seal(check, records):
    one, other, *_ = still_in_review(records)
    upgraded, late = followed(one, CURRENT, period=1), followed(other, (1, 1), period=1)
    assert check(rewritten([*records, upgraded, late])).records == len(records) + 2
    bad = check(rewritten([*records, upgraded, late | {"period": 2}]))
    assert (bad.id, "before seal 1" in bad.cause) == (late["id"], True)


def test_no_record_hides_before_the_first_seal(check, records):
    hidden = records[0] | {"id": "x", "partitionkey": "x", "period": 0}
    assert "its period" in check(rewritten([*records, hidden])).cause


@pytest.mark.parametrize("version", [(0, 0), (1, CURRENT.authority), (CURRENT.rules + 1, 1)])
def test_rules_that_were_never_released_fail_even_without_a_verdict(check, records, version):
    label(first(records, "case_moved", lambda data: not data["verdict"]), version)
    assert "which this release does not know" in check(rewritten(records)).cause


def test_todays_record_cannot_be_passed_off_as_an_earlier_one(check, todays):
    for record in todays:
        if record["type"] == "refundry.case_moved.v1":
            label(record, (1, 1))
    assert "cannot have written it" in check(rewritten(todays)).cause


def test_facts_that_the_rules_cannot_decide_are_a_flaw_and_no_crash(check, records):
    a_payout(records)["data"]["facts"]["time_zone"] = "Nowhere/Else"
    assert "cannot decide its facts" in check(rewritten(records)).cause


def test_nothing_beside_the_export_is_run(tmp_path, monkeypatch):
    (tmp_path / "pydantic.py").write_text("raise SystemExit(3)")
    monkeypatch.chdir(tmp_path)
    assert refundry(*VERIFY).exit_code == 0


def test_without_history_the_remedy_is_named_and_only_the_exact_release_will_do(
    tmp_path, monkeypatch
):
    for path, content in source_of(FIRST).items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(content.replace(b"\n", b"\r\n"))
    monkeypatch.setattr(releases, "CHECKOUT", tmp_path)
    lacking = refundry(*VERIFY).exception
    assert isinstance(lacking, BadInput)
    assert all(part in str(lacking) for part in (FIRST.commit, "--unshallow", "--release"))
    assert refundry(*VERIFY, "--release", tmp_path).exit_code == 0
    with (tmp_path / "lib/refundry/rules/policy.py").open("a") as file:
        file.write("# changed")
    assert "holds it unchanged" in str(refundry(*VERIFY, "--release", tmp_path).exception)


def test_an_altered_copy_in_the_package_is_not_run(tmp_path, monkeypatch):
    altered = releases.archive_of(FIRST.commit).replace(b"VERSION = 1", b"VERSION = 7")
    (tmp_path / FIRST.archive_name).write_bytes(altered)
    monkeypatch.setattr(releases, "PACKED", tmp_path)
    assert "has been altered" in str(refundry(*VERIFY).exception)


@pytest.mark.parametrize("by_way_of_sdist", [False, True])
def test_a_wheel_verifies_earlier_records_without_git(tmp_path, by_way_of_sdist):
    def build(target, source):
        command = [sys.executable, "-m", "hatchling", "build", "-t", target, "-d", tmp_path]
        subprocess.run(command, cwd=source, check=True, capture_output=True)

    source = CHECKOUT
    if by_way_of_sdist:
        build("sdist", source)
        with tarfile.open(*tmp_path.glob("*.tar.gz")) as sdist:
            sdist.extractall(tmp_path / "sdist")
        (source,) = (tmp_path / "sdist").iterdir()
    build("wheel", source)
    with zipfile.ZipFile(*tmp_path.glob("*.whl")) as wheel:
        wheel.extractall(tmp_path / "site")
    # The wheel comes before the checkout, and there is no git on this path.
    environment = {"PYTHONPATH": str(tmp_path / "site"), "PATH": sysconfig.get_path("scripts")}
    command = [sys.executable, "-m", "refundry.cli", *VERIFY]
    ran = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert (ran.stderr, ran.stdout.splitlines()[-1:]) == ("", ["Verified."])
    assert "29 transitions under the earlier rules 1.1 of commit a6be0e2" in ran.stdout


def code_of_the_rules(source):
    """Without comments or layout."""
    return {
        path: ast.dump(ast.parse(content))
        for path, content in source.items()
        if path.startswith("lib/") and path.endswith(".py")
    }


def test_released_rules_change_only_with_a_new_version():
    today = code_of_the_rules(source_in(CHECKOUT))
    for version, release in RELEASES.items():
        unchanged = code_of_the_rules(source_of(release)) == today
        assert unchanged == (version == CURRENT), "raise policy.VERSION or authority.VERSION"


def test_every_earlier_version_has_its_release():
    for part, today in enumerate(CURRENT):
        named = {version[part] for version in (*RELEASES, CURRENT)}
        assert named == set(range(1, today + 1))
