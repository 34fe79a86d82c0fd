"""Writes files that only their owner may read, from the moment that they exist."""

import os
from pathlib import Path

from refundry.contracts.documents import write_errors_as_bad_input


def write_private(path: Path, text: str) -> None:
    with write_errors_as_bad_input(path):
        path.parent.mkdir(mode=0o700, exist_ok=True)
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
