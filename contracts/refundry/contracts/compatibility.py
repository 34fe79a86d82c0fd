"""Finds the changes to a published JSON Schema that would break a reader, old or new.

Old events must fit the new schema, and new events the old one. That leaves two freedoms: adding an
optional field, and adding a code or a kind of entry.
"""

from collections.abc import Iterator
from typing import Any

Schema = dict[str, Any]

_PROSE = {"title", "description", "$schema", "$defs", "discriminator"}
_STRUCTURE = {"properties", "required", "items", "anyOf", "oneOf", "x-extensible-enum"}


def breaking_changes(old: Schema, new: Schema) -> list[str]:
    """Returns one message for each change between two schemas that would break a reader."""
    return list(_Comparison(old, new).compare(old, new, "$"))


class _Comparison:
    def __init__(self, old: Schema, new: Schema) -> None:
        self._old_root, self._new_root = old, new

    def compare(self, old: Schema, new: Schema, path: str) -> Iterator[str]:
        old, new = _resolved(old, self._old_root), _resolved(new, self._new_root)
        for keyword in sorted((old.keys() | new.keys()) - _PROSE - _STRUCTURE):
            if old.get(keyword) != new.get(keyword):
                yield f"{path}: {keyword} was {old.get(keyword)!r}, is {new.get(keyword)!r}"
        for code in old.get("x-extensible-enum", []):
            if code not in new.get("x-extensible-enum", []):
                yield f"{path}: the code {code} is gone"
        for name in sorted(set(old.get("required", [])) ^ set(new.get("required", []))):
            yield f"{path}.{name}: changed between required and optional"
        for name, field in old.get("properties", {}).items():
            if name in new.get("properties", {}):
                yield from self.compare(field, new["properties"][name], f"{path}.{name}")
            else:
                yield f"{path}.{name}: the field is gone"
        if "items" in old:
            yield from self.compare(old["items"], new.get("items", {}), f"{path}[]")
        yield from self._compare_choices(old, new, path)

    def _compare_choices(self, old: Schema, new: Schema, path: str) -> Iterator[str]:
        for keyword, may_grow in (("anyOf", False), ("oneOf", True)):
            before, after = old.get(keyword, []), new.get(keyword, [])
            if len(after) < len(before) or (len(after) > len(before) and not may_grow):
                yield f"{path}: the types that it may take have changed"
                continue
            for old_choice, new_choice in zip(before, after, strict=False):
                yield from self.compare(old_choice, new_choice, path)


def _resolved(schema: Schema, root: Schema) -> Schema:
    if "$ref" not in schema:
        return schema
    target: Schema = root["$defs"][schema["$ref"].rpartition("/")[2]]
    return target | {key: value for key, value in schema.items() if key != "$ref"}
