"""Writes the published contracts to a folder, unless that would break one that is there."""

import json
from pathlib import Path
from typing import Any

from refundry.admin.asyncapi import asyncapi
from refundry.connectors.http_shop.openapi import openapi
from refundry.contracts.catalogue import PAYLOADS
from refundry.contracts.compatibility import breaking_changes
from refundry.contracts.documents import BadInput
from refundry.contracts.export import json_schema


def documents() -> dict[str, Any]:
    """Returns every published schema, by its file's name."""
    events = {f"{payload.event_type}.json": json_schema(payload) for payload in PAYLOADS}
    return events | {"asyncapi.json": asyncapi(), "shop.openapi.json": openapi()}


def incompatibilities(folder: Path) -> list[str]:
    """Returns the changes in today's schemas that would break those in the folder."""
    current = documents()
    found = []
    for file in sorted(folder.glob("refundry.*.json")):
        if file.name not in current:
            found.append(f"{file.name}: this type of event is gone")
            continue
        changes = breaking_changes(json.loads(file.read_bytes()), current[file.name])
        found += [f"{file.name}: {change}" for change in changes]
    return found


def export(folder: Path) -> list[str]:
    """Writes the schemas, and returns their names. Raises BadInput on a breaking change."""
    if broken := incompatibilities(folder):
        raise BadInput("\n".join(["These changes need a new version of the event:", *broken]))
    folder.mkdir(parents=True, exist_ok=True)
    written = documents()
    for name, document in written.items():
        (folder / name).write_text(json.dumps(document, indent=1) + "\n", "utf-8")
    return list(written)
