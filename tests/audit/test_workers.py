"""Verifying in child processes finds what verifying in one process does, and leaves none behind."""

import subprocess
import sys

import psutil
import pytest

from refundry.audit.records import Records
from refundry.audit.verify import worker_pool
from refundry.audit.verify.findings import BadRecord
from refundry.audit.verify.verifier import verify
from refundry.contracts.documents import BadInput
from refundry.contracts.signatures import TrustedKeys
from tests.audit.forging import PUBLIC, STORED, a_payout, rewritten

KEYS = TrustedKeys({"keys": PUBLIC.encode()})


@pytest.fixture(autouse=True)
def small_batches_and_no_process_left(monkeypatch):
    monkeypatch.setattr(worker_pool, "_BATCH_LINES", 4)
    before = psutil.Process().children()
    yield
    assert set(psutil.Process().children()) <= set(before)


class InterruptedRecords(Records):
    """Calls `interrupt` when the workers have been given half of the stored export."""

    def __init__(self, interrupt):
        super().__init__(STORED / "records.jsonl", "records")
        self._interrupt = interrupt

    def lines(self, doing):
        for number, line in super().lines(doing):
            if doing == "Verifying" and number == 27:
                self._interrupt()
            yield number, line


def workers_of(process):
    return [child for child in process.children() if "record_worker" in child.cmdline()[-1]]


def test_workers_reach_the_same_summary_and_run_nothing_beside_the_export(
    check, records, tmp_path, monkeypatch
):
    for name in ("pickle", "pydantic"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit(3)")
    monkeypatch.chdir(tmp_path)
    summary = check([*records, records[5]], workers=2)
    assert summary == check([*records, records[5]], workers=0)
    assert (summary.records, summary.repeats) == (len(records), 1)


def test_the_first_bad_record_is_named_whichever_worker_finds_it(check, records):
    place = records.index(forged := a_payout(records))
    forged["data"]["verdict"]["proposal"]["amount"]["minor"] += 1
    signed = rewritten(records)
    signed[place + 4]["time"] = "2020-01-01T00:00:00Z"
    bad = check(signed, workers=2)
    assert isinstance(bad, BadRecord)
    assert (bad.line, "give another verdict" in bad.cause) == (place + 1, True)


def test_a_worker_that_dies_is_an_error_and_never_a_pass():
    records = InterruptedRecords(lambda: workers_of(psutil.Process())[0].kill())
    with pytest.raises(BadInput, match="ended without an answer"):
        verify(records, KEYS, workers=2)


def test_the_workers_end_when_the_command_is_killed():
    program = """
import sys
from tests.audit.test_workers import KEYS, InterruptedRecords, verify, worker_pool
worker_pool._BATCH_LINES = 4
verify(InterruptedRecords(lambda: (print(flush=True), sys.stdin.read())), KEYS, workers=2)
"""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", program], cwd=STORED.parents[2], **pipes) as ran:
        ran.stdout.readline()
        assert len(workers_of(psutil.Process(ran.pid))) == 2
        ran.kill()
        # Every descendant holds this pipe, so it closes only when the last of them has ended.
        assert ran.communicate(timeout=60)[1] == b""
