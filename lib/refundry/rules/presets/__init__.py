"""Ready-made policies for common kinds of shop."""

from importlib import resources

# A shop's order pattern is a setting, as several services need it. These suit each preset.
ORDER_PATTERNS = {"academy": r"ORD-\d{4,}", "home-services": r"INV-\d{4,}"}


def preset_file(name: str) -> bytes:
    return (resources.files(__name__) / f"{name}.toml").read_bytes()
