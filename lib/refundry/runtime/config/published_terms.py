"""Reads a shop's terms of sale: a text file for each version, named for its first day in force."""

from datetime import date

from refundry.contracts.documents import BadInput, decode_text
from refundry.runtime.config.settings import Settings, read_file


def load_published_terms(settings: Settings, shop: str) -> dict[date, str]:
    """Returns each version's text, by the day that it took effect."""
    if (named := settings.shops[shop].terms) is None:
        return {}
    folder, versions = settings.file.parent / named, {}
    for file in sorted(folder.glob("[!.]*")):
        try:
            versions[date.fromisoformat(file.stem)] = decode_text(read_file(file), str(file))
        except ValueError:
            raise BadInput(
                f"{file}: name it for the day it took effect, like 2027-01-31.txt"
            ) from None
    if not versions:
        raise settings.mistake(f"shops.{shop}.terms", f"{folder} holds no file")
    return versions
