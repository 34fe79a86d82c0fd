"""The `pattern` reader, which classifies a message by its keywords alone."""

from collections.abc import Mapping
from dataclasses import replace

from refundry.contracts.codes import ClaimReason, Phrase, Remedy
from refundry.understanding.domain import phrases
from refundry.understanding.domain.intents import LIKELY, SURE
from refundry.understanding.domain.labels import (
    NAMED_BY_A_YES,
    PROBLEMS,
    WANTS,
    AnswerLabel,
    Label,
    Role,
)
from refundry.understanding.domain.prediction import Prediction, Prose
from refundry.understanding.domain.vocabulary import affirmed, flat, words_for

_WORDS = {label: words_for(label) for label in WANTS | PROBLEMS}
_NAMING = {label: words_for(f"agreeing_to_{label}") for label in NAMED_BY_A_YES}
_OTHER_REASON, _CASH, _KEPT = words_for("other_reason"), words_for("cash"), words_for("kept")
_ANSWERS = {
    Phrase.YES: AnswerLabel.YES,
    Phrase.NO: AnswerLabel.NO,
    Phrase.THANKS: AnswerLabel.THANKS,
}
_REASONS = (Label.DAMAGED, Label.SERVICE_FAILED, Label.CHANGED_MIND)
_OF_GOODS = (Label.DAMAGED, Label.WRONG_ITEM, Label.MISSING_ITEM, Label.CHANGED_MIND)
_TAKEN_BACK = {Label.REFUND, Label.CANCEL_ORDER}
_REMEDIES = (Label.CREDIT, Label.REDO, Label.WAIVE_FEE)


def predict_from_words(prose: Prose) -> Prediction:
    """Returns the prediction that keywords give, in the same form as a model's."""
    # "I have received the refund" asks for none, and a yes asks only for what it names.
    plain, named = phrases.plain_answer(prose.text), named_in(prose.text)
    said = set(named if plain is Phrase.YES else () if plain else labels_in(prose.text))
    if not said & WANTS:
        said |= labels_in(prose.subject)
    # A word such as "broken" gives a request its reason, but is too little to make one.
    scores = {label: LIKELY if label in PROBLEMS else 1.0 for label in said}
    phrase = phrases.phrase_in(prose.text)
    if phrase is Phrase.PERSON:
        scores[Label.HUMAN] = 1.0
    if phrase is Phrase.NEVER_MIND:
        scores[Label.WITHDRAW] = 1.0
    answer = _ANSWERS.get(phrase) if phrase else None
    return Prediction(
        scores,
        answer,
        named,
        tuple(map(role_of, prose.clauses)),
        asks_question="?" in prose.text and not said & WANTS,
    )


def with_explicit_stops(prediction: Prediction, plain: Prediction) -> Prediction:
    """Adds a plain request for a person, or a withdrawal, that the model has missed.

    But "I don't want a refund, send another" takes nothing back.
    """
    asks_else = prediction.scoring(SURE) & WANTS - _TAKEN_BACK
    stops = {Label.HUMAN} if asks_else else {Label.HUMAN, Label.WITHDRAW}
    if prediction.scoring(SURE) & plain.scoring(SURE) & _TAKEN_BACK:
        stops.discard(Label.WITHDRAW)
    return replace(
        prediction, scores={**prediction.scores, **dict.fromkeys(stops & plain.scoring(SURE), 1)}
    )


def labels_in(words: str) -> set[Label]:
    """Returns the wants and problems whose keywords occur, and are not negated."""
    text = flat(words)
    return {label for label, pattern in _WORDS.items() if affirmed(pattern, text)}


def named_in(words: str) -> frozenset[Label]:
    """Returns the actions that a yes would be agreeing to by name."""
    text = flat(words)
    return frozenset(label for label, pattern in _NAMING.items() if pattern.search(text))


def reason_in(words: str) -> ClaimReason | None:
    if affirmed(_OTHER_REASON, flat(words)):
        return ClaimReason.OTHER
    said = labels_in(words)
    found = (label for label in (*_REASONS, *sorted(PROBLEMS)) if label in said)
    return next((ClaimReason(label.value) for label in found), None)


def remedy_in(words: str) -> Remedy | None:
    """Returns the remedy that the words name, or None unless they name exactly one."""
    text = flat(words)
    named = [Remedy(label.value) for label in _REMEDIES if affirmed(_WORDS[label], text)]
    named += [Remedy.REFUND] * affirmed(_CASH, text)
    return named[0] if len(named) == 1 else None


def problem_in(clause: str, scores: Mapping[Label, float]) -> ClaimReason | None:
    """Returns what one clause says is wrong with goods, by its scores or else by keywords."""
    best = max(_OF_GOODS, key=lambda label: scores.get(label, 0))
    least = SURE if best is Label.CHANGED_MIND else LIKELY
    if scores.get(best, 0) >= least:
        return ClaimReason(best.value)
    text = flat(clause)
    said = (label for label in _OF_GOODS[:-1] if affirmed(_WORDS[label], text))
    return next((ClaimReason(label.value) for label in said), None)


def role_of(clause: str) -> Role:
    """Returns whether a clause's item is affected or kept, going by its keywords."""
    is_kept, is_affected = affirmed(_KEPT, flat(clause)), bool(labels_in(clause))
    if is_kept == is_affected:
        return "unsure"
    return "kept" if is_kept else "affected"
