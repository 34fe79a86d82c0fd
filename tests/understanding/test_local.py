"""The local reader's files and training. `--outside FOLDER -s -k outside` prints figures."""

# ruff: noqa: T201
import json
import re
from contextlib import AsyncExitStack
from itertools import islice

import numpy as np
import pytest

from refundry.admin import reading
from refundry.contracts.documents import BadInput
from refundry.contracts.order_numbers import OrderNumbers
from refundry.runtime.config.settings import ModelSettings
from refundry.understanding.domain.prediction import PROBE
from refundry.understanding.jobs.readers import open_model
from refundry.understanding.local.encoder import LAST_LAYER, Encoder
from refundry.understanding.local.examples import digest_of_examples, read_examples
from refundry.understanding.local.fitting import fit
from refundry.understanding.local.model_files import fetch_model, find_model
from refundry.understanding.local.network import OUTPUTS, WEIGHTS_FILE, Classifier
from refundry.understanding.local.reader import LocalReader
from refundry.understanding.local.shop_phrases import MOST_PHRASES, read_phrases
from tests.understanding.messages import by_local, local_reader

SOURCES = ("hint3", "banking77", "clinc150")


def test_the_weights_were_trained_on_these_examples():
    with np.load(WEIGHTS_FILE) as arrays:
        assert str(arrays["examples"]) == digest_of_examples(), "run `make weights`"


@pytest.mark.parametrize("kind", OUTPUTS)
def test_every_label_has_examples_and_every_example_has_known_labels(kind):
    examples = read_examples(kind)
    assert {label for example in examples for label in example.labels} == set(OUTPUTS[kind])
    assert [
        example.text for example in examples if "|" in example.text and "{" in example.text
    ] == []


def test_training_captures_the_order_of_words_and_is_the_same_each_time():
    one, other = np.eye(2, 8, dtype=np.float32) * 20
    vectors = {"ab": np.stack([one, other]), "ba": np.stack([other, one])}
    rows = [((text,), frozenset({text})) for text in vectors] * 160
    first, second = (
        fit(lambda _: rows, vectors, list(vectors), width=16, epochs=30, seed=1) for _ in range(2)
    )
    assert all(np.array_equal(first[name], second[name]) for name in first)
    judged = Classifier(tuple(vectors), [first]).judge(
        list(vectors.values()), [slice(1), slice(1, 2)]
    )
    assert [[name for name in row if row[name] > 0.5] for row in judged] == [["ab"], ["ba"]]


def test_the_encoder_puts_translations_together_whatever_they_are_encoded_with():
    encoder, texts = Encoder(find_model()), ["the cup is broken", "die tasse ist kaputt", "hello"]
    means = np.stack([tokens.mean(0) for tokens in encoder.encode(texts, [LAST_LAYER])])
    assert np.corrcoef(means)[0, 1] > 0.8 > 0.4 > np.corrcoef(means)[0, 2]
    assert encoder.encode(texts[1:2], [LAST_LAYER])[0].mean(0) == pytest.approx(means[1], abs=1e-4)
    assert len(encoder.encode(texts, [1], most_tokens=10)) == 1


async def test_a_failure_is_no_answer(monkeypatch):
    assert await local_reader().fault() is None
    monkeypatch.setattr(local_reader(), "classify", lambda prose: 1 / 0)
    assert await local_reader().predict(PROBE) is None
    assert await local_reader().fault()


@pytest.fixture
def folder(tmp_path):
    for file in vars(find_model()).values():
        (tmp_path / file.name).symlink_to(file)
    return tmp_path


async def test_the_model_from_a_folder_gives_the_very_same_reader(folder):
    settings = ModelSettings(reader="local", name=folder.name)
    reader = await open_model(settings, folder.parent, AsyncExitStack())
    assert reader.classify(PROBE) == local_reader().classify(PROBE)


@pytest.mark.parametrize("name", ["sentencepiece.bpe.model", "model.safetensors"])
def test_a_missing_or_broken_model_file_is_named(folder, name):
    (folder / name).unlink()
    with pytest.raises(BadInput, match=f"holds {name}.*refundry fetch-model"):
        find_model(str(folder))
    for contents in ("broken", ""):
        (folder / name).write_text(contents)
        with pytest.raises(BadInput, match=f"{name}: not "):
            LocalReader.load(find_model(str(folder)))


def test_another_model_is_refused_with_the_remedy():
    with pytest.raises(
        BadInput, match=r"Xenova/all-MiniLM-L6-v2 is not a folder.*remove model\.name"
    ):
        find_model("Xenova/all-MiniLM-L6-v2")


def test_a_model_that_was_never_fetched_is_an_error_and_is_not_downloaded(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(BadInput, match=f"not in {tmp_path}. Run `refundry fetch-model`"):
        find_model()
    assert not any(tmp_path.iterdir())


def test_a_hub_that_cannot_be_reached_is_explained(monkeypatch):
    def unreachable(*args, **kwargs):
        raise ConnectionError("no route")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", unreachable)
    with pytest.raises(BadInput, match="from Hugging Face: no route"):
        fetch_model()


def test_a_shop_can_teach_its_own_words_and_its_own_near_misses(tmp_path):
    file = tmp_path / "ours.toml"
    file.write_text(
        'reship = ["my seedlings wilted, regrow them", "regrow my dead seedlings"]\n'
        'other = ["please cancel my order for the free catalogue"]'
    )
    taught = LocalReader.load(find_model(), [file])
    texts = [
        "please regrow my wilted seedlings",
        "Cancel my order for the catalogue",
        "Where is my order?",
    ]
    assert [by_local(t, reader=taught).intent for t in texts] == ["reship", None, "track_order"]
    assert by_local(texts[0]).intent != "reship"
    assert by_local(texts[1]).intent is not None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_later_file_has_the_last_word_however_it_was_saved(tmp_path, encoding):
    first, file = tmp_path / "first.toml", tmp_path / "ours.toml"
    first.write_text('refund = ["refund please"]')
    file.write_bytes('human = [\r\n"Café crème",\r\n"REFUND please"]\r\n'.encode(encoding))
    assert read_phrases([first, file]) == {"Café crème": "human", "REFUND please": "human"}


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
        pytest.param(f"other = {[str(n) for n in range(MOST_PHRASES + 1)]}", "the most", id="many"),
    ],
)
def test_a_mistake_in_a_shops_phrases_names_the_file_and_the_cause(tmp_path, contents, cause):
    file = tmp_path / "ours.toml"
    if contents is not None:
        file.write_text(contents)
    with pytest.raises(BadInput, match=f"ours.toml: .*{cause}"):
        read_phrases([file])


async def test_outside_messages_are_read_well_enough(outside):
    score, numbers = reading.ReaderScore(), OrderNumbers("(?!)")
    for source in SOURCES:
        with outside(f"data/{source}.jsonl").open() as lines:
            # Every fifth is enough to notice a collapse. `refundry read` scores them all.
            for sample in islice(reading.samples(lines, source), 0, None, 5):
                if sample.intent:
                    score.add(sample, await reading.read(sample, numbers, local_reader()))
    print("", *score.report(), sep="\n")
    precision, recall = score.precision_and_recall()
    assert precision >= 0.85
    assert recall >= 0.70


def test_no_example_is_also_a_scored_outside_message(outside):
    def spelt(text):
        return tuple(re.findall(r"\w+", text.lower().replace("'", "")))

    files = [outside(f"data/{source}.jsonl") for source in SOURCES]
    rows = [json.loads(row) for file in files for row in file.read_bytes().splitlines()]
    theirs = {spelt(row["text"]) for row in rows if row.get("intent")}
    ours = {spelt(example.text) for example in read_examples("messages")}
    assert {words for words in ours & theirs if len(words) > 1} == set()
