"""`refundry read`, and the figures that the docs give for order numbers."""

import json
import subprocess
import sys

from refundry.admin import reading
from refundry.contracts.order_numbers import OrderNumbers


def run(*arguments, given=b""):
    command = [sys.executable, "-m", "refundry.cli", "read", *map(str, arguments)]
    done = subprocess.run(command, input=given, capture_output=True, check=False)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def test_each_line_in_gives_one_line_out_and_a_bad_line_is_named():
    lines = '{"id": 7, "text": "Refund order 1042"}\r\n\r\n{"id": "b", "text": "Hi"}\r\n{"id": 1}'
    status, out, said = run(
        "--reader", "pattern", "--pattern", r"#\d{4}", given=lines.encode("utf-16")
    )
    assert list(map(json.loads, out.splitlines())) == [
        {"id": 7, "order": "#1042", "intent": "refund", "confidence": 1},
        {"id": "b", "order": None, "intent": None, "confidence": 0},
    ]
    assert (status, said) == (2, "standard input: line 4: text: missing\n")


def test_a_score_gives_precision_recall_and_the_confusions(tmp_path):
    rows = [
        ("Refund me", "refund"),
        ("Refund policy?", "other"),
        ("Undo it", "refund"),
        ("Pay me", "refund"),
    ]
    (tmp_path / "a").write_text(
        "".join(json.dumps({"text": t, "intent": i}) + "\n" for t, i in rows)
    )
    out = " ".join(run("--reader", "pattern", "--score", tmp_path / "a")[1].split())
    assert "all but other 0.500 0.333 3" in out
    assert "2 refund -> nothing 1 other -> refund" in out


async def test_order_numbers_in_public_data_are_read_right_and_never_invented(outside):
    patterns, score = (
        json.loads(outside("data/order_formats.json").read_text()),
        reading.ReaderScore(),
    )
    for name in ("abcd", "bitext", "tau_user_turns"):
        numbers = OrderNumbers(patterns[name])
        with outside(f"data/{name}.jsonl").open() as lines:
            for sample in reading.samples(lines, name):
                score.add(sample, await reading.read(sample, numbers, None))
    assert score.numbers["right"] >= 0.99 * score.numbers["with one"] > 0
    assert score.numbers["invented"] == 0
