"""How each party connects to Kafka."""

import ssl
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import UnknownTopicOrPartitionError, for_code

from refundry.contracts.documents import BadInput
from refundry.runtime.settings import Kafka, KafkaParty

# The options that all of aiokafka's clients take.
Access = dict[str, Any]


class _HasKafka(Protocol):
    """A deployment's settings, or an auditor's."""

    @property
    def namespace(self) -> str: ...
    @property
    def kafka(self) -> Kafka | None: ...
    @property
    def file(self) -> Path: ...
    def secret(self, key: str) -> str: ...
    def mistake(self, key: str, cause: str) -> BadInput: ...


def access(settings: _HasKafka, party: KafkaParty) -> Access:
    kafka = settings.kafka
    assert kafka is not None
    options: Access = {"bootstrap_servers": kafka.brokers.split(",")}
    protocol = "SSL" if kafka.tls else "PLAINTEXT"
    if kafka.tls:
        authorities = settings.file.parent / kafka.ca_file if kafka.ca_file else None
        try:
            options["ssl_context"] = ssl.create_default_context(cafile=authorities)
        except OSError as error:
            raise settings.mistake("kafka.ca_file", f"cannot be used: {error.strerror}") from None
    if kafka.sasl:
        protocol = f"SASL_{protocol}"
        options |= {
            "sasl_mechanism": kafka.sasl,
            "sasl_plain_username": kafka.users.get(party, f"{settings.namespace}_{party}"),
            "sasl_plain_password": settings.secret(f"kafka.passwords.{party}"),
        }
    return options | {"security_protocol": protocol}


async def partitions_of(options: Access, topics: Sequence[str]) -> list[TopicPartition]:
    admin = AIOKafkaAdminClient(**options)
    try:
        await admin.start()
        described = await admin.describe_topics(topics)
    finally:
        await admin.close()
    for topic in described:
        if not topic["partitions"]:
            raise for_code(topic["error_code"] or UnknownTopicOrPartitionError.errno)(
                topic["topic"]
            )
    return [
        TopicPartition(topic["topic"], partition["partition"])
        for topic in described
        for partition in topic["partitions"]
    ]
