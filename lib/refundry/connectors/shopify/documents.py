"""Cuts the `.graphql` files into the documents that are sent."""

import re
from functools import cache
from importlib import resources


@cache
def documents() -> dict[str, str]:
    """Returns each operation by name, with only its own fragments, as Shopify demands."""
    files = sorted(resources.files(__package__).iterdir(), key=lambda file: file.name)
    text = "".join(file.read_text("utf-8") for file in files if file.name.endswith(".graphql"))
    found = re.finditer(r"^(query|mutation|fragment) (\w+).*?^}", text, re.MULTILINE | re.DOTALL)
    definitions = {match[2]: (match[1], " ".join(match[0].split())) for match in found}

    def needed_by(name: str) -> list[str]:
        spreads = re.findall(r"\.\.\.(\w+)", definitions[name][1])
        return [name, *(needed for spread in spreads for needed in needed_by(spread))]

    return {
        name: " ".join(definitions[needed][1] for needed in dict.fromkeys(needed_by(name)))
        for name, (kind, _) in definitions.items()
        if kind != "fragment"
    }
