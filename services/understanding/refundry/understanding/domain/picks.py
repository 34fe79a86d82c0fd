"""Reads which of our numbered choices a reply takes."""

import re

from refundry.contracts.tickets import AskedQuestion
from refundry.understanding.domain.intents import POSSIBLE
from refundry.understanding.domain.labels import CONCERNS, PROBLEMS, WANTS, Label
from refundry.understanding.domain.prediction import Prediction
from refundry.understanding.domain.vocabulary import either, flat, words_for

ALL = 0
_ORDINALS = [words_for(name) for name in ("first", "second", "third", "fourth", "fifth")]
_LAST, _BOTH, _ALL = words_for("last"), words_for("both"), words_for("all")
_AROUND = re.compile(
    "|".join([*(words_for(name).pattern for name in ("thanks", "around_a_pick")), "[,.:;&+!#()*-]"])
)
_SUFFIX = re.compile(r"(?<=[0-9])(?:st|nd|rd|th|ere?|e|eme|[oa°])\b|\bn[o°]\.? ?(?=[0-9])(?<!no )")
_PLACES = {"one uno eins un um": "1", "two dos zwei deux dois": "2", "three tres drei trois": "3"}
_SPELLED = re.compile(rf"\b(?:{either('pick_noun')}) ({'|'.join(_PLACES).replace(' ', '|')})\b")
_LONGEST, _MOST_PICKS = 600, 100
# Without a list to go by, a longer number is more likely an order's.
_LONGEST_UNKNOWN_LIST = 99
_LABELS = {label.value: label for label in WANTS | PROBLEMS} | {"open_return": Label.RETURN}
# A pick is consent, so it needs more than a request does.
_LEAST_SCORE = 0.9
_MOST_WORDS = 25


def picks_in(words: str, asked: AskedQuestion | None) -> tuple[int, ...]:
    """Returns the numbers of the choices named, if the message is nothing else.

    `ALL` stands for all of them.
    """
    if len(words) > _LONGEST or (asked and not asked.listed):
        return ()
    listed = asked.listed if asked else None
    text = _SPELLED.sub(
        lambda m: next(n for w, n in _PLACES.items() if m[1] in w.split()), flat(words)
    )
    for place, ordinal in enumerate(_ORDINALS, start=1):
        text = ordinal.sub(str(place), text)
    if listed:
        text = _LAST.sub(str(listed), text)
    if listed in (None, 2):
        text = _BOTH.sub("all", text)
    if re.search(r"\d ?- ?\d|\d[.:]\d", text):
        return ()
    rest = _AROUND.sub(" ", _SUFFIX.sub("", _ALL.sub("all", text))).split()
    if rest == ["all"]:
        return (ALL,)
    most = max(listed or 0, _LONGEST_UNKNOWN_LIST)
    are_places = all(re.fullmatch(r"[1-9][0-9]{0,3}", word) and int(word) <= most for word in rest)
    # "1 1" and "2, 2" give a count.
    if are_places and len(rest) == len(set(rest)) <= _MOST_PICKS:
        return tuple(map(int, rest))
    return ()


def leading_place(words: str) -> tuple[int | None, str]:
    """Splits "2, a replacement" into the place and the words that must agree with it."""
    match = re.match(
        rf"(?:(?:{either('pick_noun')}) )?([1-9])\b[\s.,:)(-]*(?=[^\W\d])", flat(words)
    )
    return (int(match[1]), flat(words)[match.end() :]) if match else (None, words)


def pick_by_name(words: str, prediction: Prediction, asked: AskedQuestion) -> tuple[int, ...]:
    """Returns the one choice that a short reply plainly asks for: "a replacement, please"."""
    offered = [_LABELS.get(code) for code in asked.choices]
    kind = PROBLEMS if PROBLEMS & set(offered) else WANTS
    rivals = prediction.scoring(POSSIBLE) & (
        kind | CONCERNS | {Label.WITHDRAW, Label.OTHER_REQUEST}
    )
    if len(rivals) != 1 or len(words.split()) > _MOST_WORDS:
        return ()
    (label,) = rivals
    if offered.count(label) != 1 or prediction.scores[label] < _LEAST_SCORE:
        return ()
    return (offered.index(label) + 1,)
