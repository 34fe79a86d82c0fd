"""Reads the example phrases that the local reader learns from: ours, and then a shop's."""

from collections.abc import Iterator, Sequence
from importlib import resources
from pathlib import Path

from refundry.contracts.codes import Intent
from refundry.contracts.documents import BadInput, read_toml
from refundry.runtime.settings import read_file

# Learning compares every phrase with every other, so its memory grows with the square of this.
MOST_EXAMPLES = 4000


def read_examples(shops_files: Sequence[Path] = ()) -> dict[str, Intent]:
    """Each phrase with its intent. A later file has the last word on a phrase that it repeats."""
    ours = resources.files(__package__) / "examples.toml"
    examples = _in_file(ours.read_bytes(), str(ours))
    for path in shops_files:
        examples |= _in_file(read_file(path), str(path))
        if len(examples) > MOST_EXAMPLES:
            raise BadInput(
                f"{path}: this makes {len(examples)} example phrases, counting Refundry's own; "
                f"the most is {MOST_EXAMPLES}"
            )
    return dict(examples.values())


def _in_file(raw: bytes, source: str) -> dict[str, tuple[str, Intent]]:
    found: dict[str, tuple[str, Intent]] = {}
    for phrase, intent in _listed(raw, source):
        _, earlier = found.setdefault(phrase.casefold(), (phrase, intent))
        if earlier != intent:
            raise BadInput(f'{source}: "{phrase}" is under both {earlier} and {intent}')
    return found


def _listed(raw: bytes, source: str) -> Iterator[tuple[str, Intent]]:
    for key, phrases in read_toml(raw, source).items():
        try:
            intent = Intent(key)
        except ValueError:
            raise BadInput(f"{source}: {key}: unknown intent; use {', '.join(Intent)}") from None
        if not isinstance(phrases, list):
            raise BadInput(f'{source}: {key}: write a list of phrases, like {key} = ["one", "two"]')
        for number, phrase in enumerate(phrases, start=1):
            if not (isinstance(phrase, str) and phrase.strip()):
                raise BadInput(f"{source}: {key}: entry {number} is not a phrase in quotes")
            yield " ".join(phrase.split()), intent
