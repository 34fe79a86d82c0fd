"""Ready-made policies for common kinds of shop."""

from importlib import resources
from typing import Any

from refundry.contracts.documents import read_toml

# A shop's order pattern is a setting, as several services need it. These suit each preset.
ORDER_PATTERNS = {"academy": r"ORD-\d{4,}", "retail": r"#\d{4,}", "home-services": r"INV-\d{4,}"}


def preset_file(name: str) -> bytes:
    return (resources.files(__name__) / f"{name}.toml").read_bytes()


def preset_values(name: str) -> dict[str, Any]:
    return read_toml(preset_file(name), name)
