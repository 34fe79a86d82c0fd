"""Writes the JSON Schema that is published for each type of event."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from refundry.contracts.envelope import Payload, event_of


class _ExtensibleEnumSchema(GenerateJsonSchema):
    """A schema generator that lists codes under `x-extensible-enum`, in place of `enum`.

    Codes may be added, and an old schema must not refuse a new one.
    """

    def enum_schema(self, schema: core_schema.EnumSchema) -> JsonSchemaValue:
        return _as_extensible_enum(super().enum_schema(schema))

    def literal_schema(self, schema: core_schema.LiteralSchema) -> JsonSchemaValue:
        return _as_extensible_enum(super().literal_schema(schema))

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def _as_extensible_enum(schema: JsonSchemaValue) -> JsonSchemaValue:
    return {"x-extensible-enum" if key == "enum" else key: value for key, value in schema.items()}


def json_schema(payload: type[Payload]) -> dict[str, Any]:
    """Returns the JSON Schema of one type of event, with its envelope."""
    schema = event_of(payload).model_json_schema(schema_generator=_ExtensibleEnumSchema)
    schema["properties"]["type"] = {"const": payload.event_type, "type": "string"}
    return schema | {"$schema": _ExtensibleEnumSchema.schema_dialect, "title": payload.event_type}
