"""Cross-validates the local reader on its own examples. Each fold takes some minutes.

    python -m benchmarks.reader_folds [FOLD]...

Texts that are near in meaning, such as translations of one another, share a fold. Templates and
filler are only ever trained on.
"""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import numpy as np
from threadpoolctl import threadpool_limits

from refundry.contracts.codes import Action, Phrase, Reason
from refundry.contracts.order_numbers import OrderNumbers
from refundry.contracts.tickets import AskedQuestion, Message, Reading
from refundry.understanding.domain.intents import request_in
from refundry.understanding.domain.labels import AnswerLabel, Label
from refundry.understanding.domain.prediction import Prediction
from refundry.understanding.domain.reader import PartialReading
from refundry.understanding.local import training
from refundry.understanding.local.encoder import LAST_LAYER, Encoder
from refundry.understanding.local.examples import Example, read_examples
from refundry.understanding.local.model_files import find_model
from refundry.understanding.local.network import OUTPUTS
from refundry.understanding.local.reader import LocalReader

FOLDS = 5
_SAME_FOLD_FROM = 0.85
_PROPOSED = {"return": Action.OPEN_RETURN} | {action.value: action for action in Action}
_NUMBERS = OrderNumbers(r"#\d{4,}")


def folds_of(examples: Sequence[Example], encoder: Encoder) -> list[int]:
    """Returns each example's fold. Those that are only ever trained on get `FOLDS`."""
    means = np.stack(
        [np.concatenate(encoder.encode(e.sentences, [LAST_LAYER])).mean(0) for e in examples]
    )
    means /= np.linalg.norm(means, axis=1, keepdims=True)
    folds, random = np.full(len(examples), -1), np.random.default_rng(0)
    for index in random.permutation(len(examples)):
        if folds[index] < 0:
            folds[(means @ means[index] > _SAME_FOLD_FROM) & (folds < 0)] = random.integers(FOLDS)
    return [
        FOLDS if e.template or e.topic == "filler" else int(f)
        for e, f in zip(examples, folds, strict=True)
    ]


def read(reader: LocalReader, text: str, asked: AskedQuestion | None = None) -> Reading:
    message = Message(
        position=2 if asked else 1, audit_id=1, at=datetime.now(UTC), text=text, asked=asked
    )
    draft = PartialReading(message, _NUMBERS, opens_form=False)
    return draft.by_model(reader.classify(draft.prose)) if draft.is_prose else draft.by_pattern()


def outcomes(reader: LocalReader, kind: str, example: Example) -> Iterator[str]:
    """Yields the names of the tallies that the reading of one example adds to."""
    if kind == "messages":
        scores = {Label(label): 1.0 for label in example.labels}
        intent, true = read(reader, example.text).intent, request_in(Prediction(scores)).intent
        if true or (intent and Label.HUMAN not in scores):
            yield "intent " + ("right" if intent == true else "wrong" if intent else "not read")
    elif kind == "answers":
        action = next(
            (_PROPOSED[name] for name in example.labels if name in _PROPOSED), Action.REFUND
        )
        reading = read(
            reader, example.text, AskedQuestion(about=(Reason.CONFIRM_ACTION,), action=action)
        )
        truth = "consent" if AnswerLabel.YES in example.labels else "no consent"
        yield f"{truth} read as {'a yes' if reading.phrase is Phrase.YES else 'no yes'}"
    elif mentions := read(reader, example.text).mentions:
        role = mentions[0].role
        yield "role " + (
            "right" if role in example.labels else role if role == "unsure" else "wrong"
        )


def main(chosen: Sequence[int]) -> None:
    encoder = Encoder(find_model())
    examples = {kind: read_examples(kind) for kind in OUTPUTS}
    vectors = training.encode_all(encoder, examples)
    placed = {k: list(zip(v, folds_of(v, encoder), strict=True)) for k, v in examples.items()}
    tally = Counter[str]()
    for fold in chosen:
        rest = {kind: [e for e, f in pairs if f != fold] for kind, pairs in placed.items()}
        classifiers = {kind: training.train(kind, rest, vectors) for kind in rest}
        reader = LocalReader(encoder, classifiers, training.train_word_model(rest))
        for kind, pairs in placed.items():
            tally.update(o for e, f in pairs if f == fold for o in outcomes(reader, kind, e))
    for outcome, count in sorted(tally.items()):
        print(f"{outcome:<28}{count:>6}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main([int(fold) for fold in sys.argv[1:]] or range(FOLDS))
