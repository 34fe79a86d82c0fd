"""Builds a service's FastStream brokers. Every option that could lose a record is set here."""

import dataclasses
from collections.abc import Awaitable, Callable
from typing import Any

from aiokafka import ConsumerRecord
from faststream import AckPolicy
from faststream.kafka import KafkaBroker, KafkaRouter
from faststream.kafka.publisher import DefaultPublisher
from faststream.message import StreamMessage
from faststream.security import BaseSecurity, SASLPlaintext, SASLScram256, SASLScram512

from refundry.contracts.topics import TOPICS, ServiceName, Topic
from refundry.runtime.config.settings import Kafka, Settings
from refundry.runtime.messaging.batch import BatchHandler
from refundry.runtime.messaging.kafka import access

Records = tuple[ConsumerRecord, ...]

CONTENT_TYPE = "application/cloudevents+json"
_LARGEST_BATCH = 200
# FastStream sleeps for as long again after a poll that found nothing. So no poll ever gives up.
_POLL_MS = 10 * 365 * 24 * 3600 * 1000
# Once records have lain unread for this long, aiokafka waits on the other partitions alone.
_UNREAD_MS = 2000
_MECHANISMS: dict[str, Callable[..., BaseSecurity]] = {
    "PLAIN": SASLPlaintext,
    "SCRAM-SHA-256": SASLScram256,
    "SCRAM-SHA-512": SASLScram512,
}


class ServiceRouter(KafkaRouter):
    """A FastStream router on which a service declares one subscriber for each topic it reads."""

    def __init__(self, service: ServiceName, namespace: str, kafka: Kafka) -> None:
        super().__init__()
        self._service, self._namespace = service, namespace
        self._session_ms = int(kafka.session_timeout.total_seconds() * 1000)

    def topic(self, topic: Topic) -> Callable[[BatchHandler], object]:
        """Returns the subscriber for a topic, to decorate the function that handles its batches."""
        assert self._service in topic.readers
        return self.subscriber(
            topic.address(self._namespace),
            title=f"{self._service}.receive.{topic.name}",
            group_id=f"{self._namespace}.{self._service}",
            batch=True,
            max_records=_LARGEST_BATCH,
            batch_timeout_ms=_POLL_MS,
            consumer_timeout_ms=_UNREAD_MS,
            # The consumer acknowledges and rewinds. See `Consumer`.
            ack_policy=AckPolicy.MANUAL,
            auto_offset_reset="earliest",
            no_reply=True,
            session_timeout_ms=self._session_ms,
            heartbeat_interval_ms=self._session_ms // 6,
            parser=_parse_without_headers,
            decoder=undecoded,
        )


def add_publishers(
    broker: KafkaBroker, service: ServiceName, namespace: str
) -> dict[str, DefaultPublisher]:
    """Declares a publisher for each topic that the service writes, and returns them by address."""
    return {
        topic.address(namespace): broker.publisher(
            topic.address(namespace),
            title=f"{service}.send.{topic.name}",
            headers={"content-type": CONTENT_TYPE},
        )
        for topic in TOPICS
        if service in topic.writers
    }


def new_broker(settings: Settings, service: ServiceName, *, consumer_only: bool) -> KafkaBroker:
    """Returns a broker that is not yet connected."""
    options = access(settings, service)
    context = options.get("ssl_context")
    tls: dict[str, Any] = {"ssl_context": context, "use_ssl": context is not None}
    if mechanism := options.get("sasl_mechanism"):
        login = options["sasl_plain_username"], options["sasl_plain_password"]
        security = _MECHANISMS[mechanism](*login, **tls)
    else:
        security = BaseSecurity(**tls)
    return KafkaBroker(
        options["bootstrap_servers"],
        security=security,
        client_id=f"{settings.namespace}.{service}",
        consumer_only=consumer_only,
        allow_auto_create_topics=False,
        request_timeout_ms=40_000 if consumer_only else 10_000,
        acks="all",
        # An idempotent producer retries for ever, and breaks after a long outage. The inbox drops
        # duplicates.
        enable_idempotence=False,
        # A burst would otherwise take a request for every few records.
        max_batch_size=2**18,
        max_request_size=settings.kafka.max_event_bytes,
        graceful_timeout=5,
        logger=None,
        apply_types=False,
        serializer=None,
    )


async def undecoded(message: StreamMessage[Any]) -> Any:
    """Leaves a body as it is. The inbox validates each record alone, so one spoils no other."""
    return message.body


async def _parse_without_headers(
    records: Records, stock_parser: Callable[[Records], Awaitable[StreamMessage[Any]]]
) -> StreamMessage[Any]:
    """Parses a batch. One null or non-UTF-8 header would make the stock parser drop all of it."""
    message = await stock_parser((dataclasses.replace(records[0], headers=()),))
    message.raw_message = records
    return message
