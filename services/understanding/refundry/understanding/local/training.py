"""Trains the classifiers on the examples, and writes `weights.npz`. Run it with `make weights`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from numpy.random import Generator
from threadpoolctl import threadpool_limits

from refundry.understanding.domain.labels import (
    ACTIONS,
    CONCERNS,
    PROBLEMS,
    WANTS,
    AnswerLabel,
    Label,
)
from refundry.understanding.local.encoder import Encoder, Vectors
from refundry.understanding.local.examples import Example, digest_of_examples, read_examples
from refundry.understanding.local.fitting import Row, fit
from refundry.understanding.local.model_files import find_model
from refundry.understanding.local.network import LAYERS, OUTPUTS, WEIGHTS_FILE, Classifier
from refundry.understanding.local.word_model import WordModel

Examples = Mapping[str, Sequence[Example]]

# For each classifier: its networks, their width, and the passes over the examples.
SIZES = {"messages": (3, 256, 10), "answers": (3, 192, 10), "clauses": (2, 128, 20)}
_OBJECTIONS = {
    AnswerLabel.WITHDRAW,
    AnswerLabel.UNSURE,
    AnswerLabel.CONDITION,
    AnswerLabel.QUESTION,
    AnswerLabel.CORRECTION,
}
_TALK = {Label.THANKS, Label.AUTOMATIC}
_UNRELATED = frozenset({AnswerLabel.UNRELATED})


def train(
    kind: str, examples: Examples, vectors: Mapping[str, Vectors], members: int = 0
) -> Classifier:
    """Trains the networks of one classifier, each from its own seed."""
    usual, width, epochs = SIZES[kind]
    draw = partial(
        _DRAWS[kind], {name: _rows(listed) for name, listed in _groups(examples).items()}
    )
    from_seed = partial(fit, draw, vectors, OUTPUTS[kind], width=width, epochs=epochs)
    with ThreadPoolExecutor() as threads:
        networks = threads.map(lambda seed: from_seed(seed=seed), range(members or usual))
    return Classifier(OUTPUTS[kind], list(networks))


def train_word_model(examples: Examples) -> WordModel:
    answers = [example for example in examples["answers"] if example.topic != "filler"]
    return WordModel.fit(
        [e.sentences for e in answers], [AnswerLabel.YES in e.labels for e in answers]
    )


def encode_all(encoder: Encoder, examples: Examples) -> dict[str, Vectors]:
    """Returns the token vectors of every sentence in the examples."""
    texts = sorted({text for listed in examples.values() for e in listed for text in e.sentences})
    batches = (texts[start : start + 32] for start in range(0, len(texts), 32))
    return {
        text: tokens
        for batch in batches
        for text, tokens in zip(batch, encoder.encode(batch, LAYERS), strict=True)
    }


def save(classifiers: Mapping[str, Classifier], words: WordModel) -> None:
    arrays = {
        f"{kind}.{member}.{name}": values.astype(np.float16)
        for kind, classifier in classifiers.items()
        for member, weights in enumerate(classifier.members)
        for name, values in weights.items()
    }
    arrays["words"] = words.weights.astype(np.float16)
    np.savez(WEIGHTS_FILE, allow_pickle=False, examples=np.array(digest_of_examples()), **arrays)


def _groups(examples: Examples) -> dict[str, Sequence[Example]]:
    filler = [example for example in examples["answers"] if example.topic == "filler"]
    return {**examples, "filler": filler}


def _rows(examples: Iterable[Example]) -> list[Row]:
    return [(example.sentences, example.labels) for example in examples]


def _some(rows: Sequence[Row], count: int, random: Generator) -> list[Row]:
    return [rows[index] for index in random.integers(len(rows), size=count)]


def _joined(
    rows: Sequence[Row], others: Sequence[Row], count: int, random: Generator
) -> list[tuple[tuple[str, ...], frozenset[str], frozenset[str]]]:
    """Returns random pairs as one text, with the labels of each half.

    A network is blind to their order.
    """
    pairs = zip(_some(rows, count, random), _some(others, count, random), strict=True)
    return [(one[0] + other[0], one[1], other[1]) for one, other in pairs]


def _draw_messages(rows: Mapping[str, list[Row]], random: Generator) -> list[Row]:
    """Returns the examples, and mails made of them: a problem and a request, among filler."""
    own, filler = rows["messages"], rows["filler"]
    problems = [row for row in own if row[1] and row[1] <= PROBLEMS]
    requests = [row for row in own if row[1] and row[1] <= WANTS]
    paired = _joined(problems, requests, len(own) // 10, random)
    moves = [row for row in requests if row[1] == {Label.CHANGE_ADDRESS}]
    paired += _joined([row for row in own if row[1] & WANTS], moves, len(own) // 100, random)
    drawn = own + [(text, one | other) for text, one, other in paired]
    padding = [row for row in own if row[1] <= {Label.THANKS} and len(row[0]) == 1]
    for _ in range(2):
        for place in np.flatnonzero(random.random(len(drawn)) < 0.25):
            text, labels = drawn[place]
            source = filler if labels & _TALK or not labels or random.random() < 0.6 else padding
            drawn[place] = (text + source[random.integers(len(source))][0], labels)
    # A reply is read for requests too, so a yes must show only the action that it names.
    shared = {AnswerLabel.WITHDRAW, AnswerLabel.THANKS, *ACTIONS}
    replies = [
        row for row in rows["answers"] if row[1] <= shared | {AnswerLabel.YES, AnswerLabel.UNSURE}
    ]
    replies = _some(replies, len(replies) // 2, random) + filler
    return drawn + [(text, labels & shared) for text, labels in replies]


def _draw_answers(rows: Mapping[str, list[Row]], random: Generator) -> list[Row]:
    """Returns the examples, and yeses joined to texts that spoil them and to texts that do not."""
    own, count = rows["answers"], len(rows["answers"]) // 6
    yeses = [row for row in own if AnswerLabel.YES in row[1]]
    spoilt = _joined(yeses, [row for row in own if row[1] & _OBJECTIONS], count, random)
    signed = _joined(own, rows["filler"], count, random) + _joined(
        yeses, rows["filler"], count, random
    )
    wordy = [row for row in yeses if len(row[0][0]) > len("alright")]
    thanked = _joined(
        wordy, [row for row in own if AnswerLabel.THANKS in row[1]], count // 2, random
    )
    # Whether "please cancel it" agrees is for the answers to teach.
    messages = [
        row
        for row in rows["messages"]
        if not row[1] or row[1] - {*ACTIONS, Label.THANKS, Label.WITHDRAW}
    ]
    more = _joined(
        yeses, [row for row in messages if row[1] & (WANTS | PROBLEMS | CONCERNS)], count, random
    )
    return [
        *own,
        *((text, objection) for text, _, objection in spoilt),
        *((text, labels) for text, labels, _ in signed + thanked),
        *((text, frozenset({AnswerLabel.CORRECTION})) for text, _, _ in more),
        *(
            (text, _UNRELATED)
            for text, _ in _some([r for r in messages if "?" not in r[0][-1]], count, random)
        ),
    ]


_DRAWS: dict[str, Callable[[Mapping[str, list[Row]], Generator], list[Row]]] = {
    "messages": _draw_messages,
    "answers": _draw_answers,
    "clauses": lambda rows, _: rows["clauses"],
}

if __name__ == "__main__":
    with threadpool_limits(1):
        everything = {kind: read_examples(kind) for kind in OUTPUTS}
        encoded = encode_all(Encoder(find_model()), everything)
        save(
            {kind: train(kind, everything, encoded) for kind in OUTPUTS},
            train_word_model(everything),
        )
