"""Reads a shop's help articles, and cuts them into passages. Only a passage's id ever travels."""

import re
from dataclasses import dataclass

from refundry.contracts.base import digest
from refundry.contracts.documents import BadInput, decode_text
from refundry.runtime.config.settings import Settings, read_file

_LONGEST_PASSAGE = 4000


@dataclass(frozen=True)
class Passage:
    """One heading of a help article, with the text under it."""

    heading: str
    text: str


def load_passages(settings: Settings, shop: str) -> dict[str, Passage]:
    """Returns the passages of a shop's `.md` and `.txt` articles, by their ids."""
    if (named := settings.shops[shop].articles) is None:
        return {}
    folder = settings.file.parent / named
    files = sorted(file for file in folder.rglob("*") if file.suffix.lower() in (".md", ".txt"))
    if not files:
        raise settings.mistake(f"shops.{shop}.articles", f"{folder} has no .md or .txt file")
    found = {}
    for file in files:
        parts = [
            file.stem,
            *re.split(r"(?m)^#{1,6} +(.*)$", decode_text(read_file(file), str(file))),
        ]
        for heading, text in zip(parts[::2], map(str.strip, parts[1::2]), strict=True):
            if len(text) > _LONGEST_PASSAGE:
                raise BadInput(
                    f"{file}: {heading}: over {_LONGEST_PASSAGE} characters; add a heading"
                )
            if re.search(r"\{[{%]", text):
                raise BadInput(f"{file}: {heading}: Zendesk would expand the `{{{{` or `{{%` in it")
            if text:
                found[digest([heading, text])[:16]] = Passage(heading, text)
    return found
