"""Lets a model reword a finished reply. It sees no value, and can add or drop none."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import BaseModel

from refundry.contracts.notices import Reply

if TYPE_CHECKING:
    from refundry.ports.model import LanguageModel

# A question is never reworded: its exact words are what the customer agrees to.
REWORDED = (Reply.DONE, Reply.ON_ITS_WAY, Reply.DECLINED, Reply.HANDED_OVER)

_INSTRUCTIONS = """\
Reword this message from a shop to a customer so that it is warm and plain, in the same language.
The outcome is final: change no fact, and promise nothing more. Keep each marker like [[A]] exactly
as it is, in the same order. Write no figure, amount, link, address or name of your own."""
_MARKER = re.compile(r"\[\[([A-Z]+)\]\]")
# Letters and the punctuation of prose. That leaves no way to write a figure, a link or Liquid.
_PROSE = re.compile(r"(?:[^\W\d_]|[\s,;:!?¡¿'’\"«»„“”()–—-]|\.(?!\w))*")
_MONEY_WORDS = re.compile(
    r"\b(?:d[oó]l+ar|euro|pound|libra|cent|percent|USD|EUR|GBP)(?:e?s)?\b", re.IGNORECASE
)


class Draft(BaseModel):
    message: str


async def reworded(model: "LanguageModel", text: str, values: Sequence[str]) -> str:
    """Returns the model's rewording of a reply, or `text` itself if it fails any check."""
    names = {
        value: "A" * (n // 26) + chr(ord("A") + n % 26)
        for n, value in enumerate(dict.fromkeys(values))
    }
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    blanked = re.sub(longest_first, lambda found: f"[[{names[found[0]]}]]", text) if names else text
    draft = await model.ask(_INSTRUCTIONS, blanked, Draft)
    if draft is None or not _is_faithful(draft.message, blanked):
        return text
    value_of = {name: value for value, name in names.items()}
    return _MARKER.sub(lambda marker: value_of[marker[1]], draft.message.strip())


def _is_faithful(draft: str, original: str) -> bool:
    words = _MARKER.sub(" ", draft)
    return (
        _MARKER.findall(draft) == _MARKER.findall(original)
        and len(original) / 3 < len(draft) < len(original) * 2 + 100
        and _PROSE.fullmatch(words) is not None
        and not _MONEY_WORDS.search(words)
    )
