"""`pytest tests/understanding/test_local.py --outside FOLDER -s -k outside` prints figures."""

# ruff: noqa: T201
import hashlib
import json
import math
import re
import shutil
import subprocess
import sys

import pytest

from refundry.contracts.codes import Intent
from refundry.contracts.documents import BadInput
from refundry.understanding.local.examples import MOST_EXAMPLES, read_examples
from refundry.understanding.local.model_files import DEFAULT_MODEL, find_model
from refundry.understanding.local.reader import LocalReader
from refundry.understanding.local.sentences import both_ends, sentences_in

SOURCES = ("hint3", "banking77", "clinc150")
STORY = "I have shopped with you since we moved here. I was away, so I am only writing now."


@pytest.fixture(scope="module")
def reader():
    return LocalReader.load()


def acted_on(reader, words):
    guess = reader.classify(words)
    return guess.intent if guess.is_sure else Intent.OTHER


def as_mail(words):
    return f"Hello,\n\n{STORY}\n\n{words}\n\nMany thanks for your time,\nJo Smith\nSmith & Co"


def rows_of(outside, *sources):
    files = [outside(f"data/{source}.jsonl") for source in sources]
    return [json.loads(row) for file in files for row in file.read_bytes().splitlines()]


def measure(reader, rows, half, title, dress=str):
    """Half 0 was used for tuning. The errors in half 1 have not been looked at."""
    rows = [row for row in rows if hashlib.sha256(row["id"].encode()).digest()[0] % 2 == half]
    pairs = [(acted_on(reader, dress(r["text"])), r["intent"]) for r in rows if r.get("intent")]
    right = sum(read == truth != "other" for read, truth in pairs)
    acted = sum(read != "other" for read, _ in pairs)
    asked = sum(truth != "other" for _, truth in pairs)
    print(
        f"\n{title}, half {half}, {len(pairs)} messages: precision {right / acted:.3f}"
        f" ({right}/{acted}), recall {right / asked:.3f} ({right}/{asked})"
    )
    return right / acted, right / asked


@pytest.mark.parametrize("half", [0, 1])
@pytest.mark.parametrize("sources", [SOURCES, ("bitext",)], ids="+".join)
def test_outside_messages_are_read_well_enough(outside, reader, sources, half):
    precision, recall = measure(reader, rows_of(outside, *sources), half, "+".join(sources))
    assert precision >= 0.90
    assert recall >= 0.60


def test_outside_messages_are_read_as_well_inside_a_mail(outside, reader):
    precision, recall = measure(reader, rows_of(outside, *SOURCES), 1, "In a mail", as_mail)
    assert precision >= 0.90
    assert recall >= 0.60


def test_no_example_of_two_words_or_more_is_an_outside_message(outside):
    def spelt(text):
        return tuple(re.findall(r"\w+", text.lower().replace("'", "")))

    theirs = {spelt(row["text"]) for row in rows_of(outside, *SOURCES, "bitext")}
    assert not [ours for ours in map(spelt, read_examples()) if len(ours) > 1 and ours in theirs]


REQUESTS = [
    ("The teapot is chipped and I would like my money back.", "refund"),
    ("pls refnud order ORD-5521", "refund"),
    ("Could you cancel order #7731 for me?", "cancel_order"),
    ("I gave you the wrong street, please correct the delivery address.", "change_address"),
    ("Do you know where my parcel is?", "track_order"),
    ("The jar was smashed. Please send me a replacement.", "reship"),
    ("The refund you promised has still not reached my account.", "refund_status"),
    ("I would like to speak to a real person.", "human"),
    ("Does the raincoat come in yellow?", "other"),
    ("My bank transfer has not shown up yet.", "other"),
    ("Please cancel my newsletter subscription.", "other"),
    ("I do not want a refund, I only wanted to tell you.", "other"),
]


@pytest.mark.parametrize(("words", "intent"), REQUESTS)
@pytest.mark.parametrize("dress", [str, as_mail])
def test_a_request_is_read_alone_or_in_a_mail(reader, words, intent, dress):
    assert acted_on(reader, dress(words)) == intent


def test_a_late_parcel_is_the_story_behind_a_request(reader):
    assert acted_on(reader, "My parcel has not arrived. Please give me a refund.") == "refund"


@pytest.mark.parametrize(
    ("words", "intent"),
    [
        ("don't cancel my order", "other"),
        ("I don’t want my money back", "other"),
        ("Do not send a replacement.", "other"),
        ("I'm not asking for a refund", "other"),
        ("I don't want a replacement. Please refund me.", "refund"),
        ("I don't want to talk to a bot, get me a human", "human"),
    ],
)
def test_what_is_refused_is_not_asked_for(reader, words, intent):
    assert acted_on(reader, words) == intent


def test_two_requests_that_compete_are_not_acted_on(reader):
    assert acted_on(reader, "Please refund the lamp. Please send a new vase.") == "other"


@pytest.mark.parametrize("words", ["", " \n", "12345", "\ud83d", "a\ud83d\0", "a" * 2**16, "荷物"])
def test_nonsense_is_no_request(reader, words):
    assert acted_on(reader, words) == "other"


@pytest.mark.parametrize(("words", "intent"), REQUESTS)
def test_a_request_is_read_after_a_long_story(reader, words, intent):
    assert acted_on(reader, as_mail(f"{STORY} " * 800 + words)) == intent


def test_only_the_ends_of_a_long_message_are_read():
    story = " ".join(f"This is sentence {number}." for number in range(3000))
    found = sentences_in(both_ends(f"{story} Please refund me."))
    assert len(found) == 12
    assert found[-1] == "Please refund me."


async def test_a_guess_only_classifies(reader):
    guess = await reader.guess("Please refund ORD-1001")
    assert (guess.intent, guess.extracts, guess.order_number) == ("refund", False, None)


async def test_a_failure_is_no_answer(reader, monkeypatch):
    monkeypatch.setattr(reader, "classify", lambda words: 1 / 0)
    assert await reader.guess("Please refund me") is None


def test_embeddings_are_unit_vectors_that_do_not_depend_on_their_neighbours(reader):
    texts = ["How do I wash wool?", "Caring for knitwear", "Payment methods", ""]
    vectors = reader.embed(texts)
    assert [math.hypot(*vector) for vector in vectors] == pytest.approx([1] * 4, abs=1e-5)
    assert math.dist(vectors[0], vectors[1]) < math.dist(vectors[0], vectors[2])
    assert reader.embed(texts[:1]) == vectors[:1]
    assert reader.embed([]) == []


@pytest.fixture
def folder(tmp_path):
    files = find_model(DEFAULT_MODEL)
    shutil.copy(files.tokenizer, tmp_path / "tokenizer.json")
    shutil.copy(files.weights, tmp_path / "model.onnx")
    return tmp_path


def test_the_same_model_from_a_folder_gives_the_very_same_reader(reader, folder):
    assert LocalReader.load(str(folder)).classify(STORY) == reader.classify(STORY)


def test_a_shop_can_teach_its_own_words(reader, tmp_path):
    file = tmp_path / "ours.toml"
    file.write_text('reship = ["my seedlings wilted, regrow them", "regrow my dead seedlings"]')
    words = "please regrow my wilted seedlings"
    assert acted_on(reader, words) == "other"
    assert acted_on(LocalReader.load(examples=[file]), words) == "reship"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_shops_file_has_the_last_word_however_it_was_saved(tmp_path, encoding):
    file = tmp_path / "ours.toml"
    file.write_bytes('human = [\r\n"Café crème",\r\n"REFUND please"]\r\n'.encode(encoding))
    examples = read_examples([file])
    assert examples["Café crème"] == examples["REFUND please"] == "human"
    assert "refund please" not in examples


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (None, "cannot be read"),
        ('refunds = ["a"]', "refunds: unknown intent; use refund, "),
        ('refund = "a"', "refund: write a list"),
        ('refund = ["a", 2]', "refund: entry 2"),
        ('refund = [" "]', "refund: entry 1"),
        ('refund = ["a"]\nother = ["A"]', "both refund and other"),
        ("refund = [", "not valid TOML"),
        ("\0", "not a text file"),
        pytest.param(f"other = {[str(n) for n in range(MOST_EXAMPLES)]}", "the most", id="many"),
    ],
)
def test_a_mistake_in_the_examples_names_the_file_and_the_cause(tmp_path, contents, cause):
    file = tmp_path / "ours.toml"
    if contents is not None:
        file.write_text(contents)
    with pytest.raises(BadInput, match=f"ours.toml: .*{cause}"):
        LocalReader.load(examples=[file])


@pytest.mark.parametrize("name", ["tokenizer.json", "model.onnx"])
def test_a_broken_or_missing_model_file_is_named(folder, name):
    (folder / name).write_text("broken")
    with pytest.raises(BadInput, match=f"{name}: not a"):
        LocalReader.load(str(folder))
    (folder / name).unlink()
    with pytest.raises(BadInput, match=f"has no .*{name}"):
        LocalReader.load(str(folder))


@pytest.mark.parametrize("model", ["", "/no/such/folder", "./models", "two words"])
def test_a_model_that_is_neither_a_folder_nor_a_name_is_refused(model):
    with pytest.raises(BadInput, match="neither a folder nor"):
        LocalReader.load(model)


def test_a_hub_that_cannot_be_reached_is_explained(monkeypatch):
    def unreachable(*args, **kwargs):
        raise ConnectionError("no route")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", unreachable)
    with pytest.raises(BadInput, match=r"acme/model: .* Hugging Face: no route"):
        LocalReader.load("acme/model")


@pytest.mark.parametrize("package", ["numpy", "tokenizers", "onnxruntime", "huggingface_hub"])
def test_a_missing_extra_says_how_to_install_it(package):
    code = (
        f"import sys; sys.modules['{package}'] = None\n"
        "from refundry.understanding.local.reader import LocalReader\n"
        "LocalReader.load()"
    )
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "BadInput: the local reader needs its extra: pip install 'refundry[local]'" in said
