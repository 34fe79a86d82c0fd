"""The published form of the contracts: JSON Schema for each event, and AsyncAPI for all."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from refundry.contracts.catalogue import PAYLOADS
from refundry.contracts.envelope import Payload, event_of
from refundry.contracts.topics import TOPICS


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


def asyncapi() -> dict[str, Any]:
    channels = {
        topic.name: {
            "address": topic.address(),
            "description": f"Key: {topic.key}. Kept "
            + (f"for {topic.kept_days} days." if topic.kept_days else "forever."),
            "messages": {
                payload.event_type: {
                    "summary": payload.__doc__,
                    "payload": {"$ref": f"./{payload.event_type}.json"},
                }
                for payload in PAYLOADS
                if payload.topic is topic
            },
        }
        for topic in TOPICS
    }
    operations = {
        f"{party}.{action}.{topic.name}": {
            "action": action,
            "channel": {"$ref": f"#/channels/{topic.name}"},
        }
        for topic in TOPICS
        for action, parties in (("send", topic.writers), ("receive", topic.readers))
        for party in parties
    }
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "Refundry", "version": "1"},
        "defaultContentType": "application/cloudevents+json",
        "channels": channels,
        "operations": operations,
    }
