"""Creates or updates the roles, schemas and topics. Safe to repeat, and to run twice at once."""

import contextlib

import asyncpg
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import KafkaError, NoError, TopicAlreadyExistsError, for_code

from refundry.contracts.topics import MAX_EVENT_BYTES, SERVICES, TOPICS, Topic
from refundry.runtime.config.settings import Settings
from refundry.runtime.db import schema
from refundry.runtime.db.database import DATABASE_ERRORS, Connection
from refundry.runtime.messaging.kafka import access, cause_of

_DAY_MS = 86_400_000


async def migrate_database(settings: Settings) -> list[str]:
    """Migrates every service's schema in one transaction. Returns the migrations applied."""
    passwords = {service: settings.secret(f"postgres.passwords.{service}") for service in SERVICES}
    try:
        connection = await asyncpg.connect(settings.secret("postgres.admin_url"), timeout=10)
    except (*DATABASE_ERRORS, ValueError) as error:
        raise settings.mistake("postgres.admin_url", f"cannot connect: {error}") from None
    applied = []
    try:
        async with connection.transaction():
            await connection.execute("SELECT pg_advisory_xact_lock(hashtext('refundry migrate'))")
            for service, password in passwords.items():
                names = await _migrate_service(
                    connection, settings.role(service), service, password
                )
                applied += [f"{service}: {name}" for name in names]
    except asyncpg.InsufficientPrivilegeError as error:
        raise settings.mistake("postgres.admin_url", f"needs more rights: {error}") from None
    finally:
        await connection.close()
    return applied


async def _migrate_service(
    connection: Connection, role: str, service: str, password: str
) -> list[str]:
    """Creates or updates one service's role and schema.

    The administrator owns the tables, so that a service cannot drop a trigger or constraint.
    """
    exists = await connection.fetchval("SELECT true FROM pg_roles WHERE rolname = $1", role)
    await connection.execute(
        await connection.fetchval(
            "SELECT format('%s ROLE %I LOGIN PASSWORD %L', $1::text, $2::text, $3::text)",
            "ALTER" if exists else "CREATE",
            role,
            password,
        )
    )
    # A role's name holds only letters, digits and underscores: the settings see to that.
    await connection.execute(
        f'CREATE SCHEMA IF NOT EXISTS "{role}"; SET LOCAL search_path = "{role}"'
    )
    applied = await schema.apply(connection, service)
    await connection.execute(
        f"""
        GRANT USAGE ON SCHEMA "{role}" TO "{role}";
        GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA "{role}" TO "{role}";
        REVOKE INSERT, UPDATE, DELETE ON migrations FROM "{role}";
        """
    )
    return applied


async def create_topics(settings: Settings) -> list[str]:
    """Creates the missing topics, and returns their names. Those that exist are left alone."""
    options = access(settings, "admin")
    admin = AIOKafkaAdminClient(**options, request_timeout_ms=20_000)
    try:
        await admin.start()
        answer = await admin.create_topics([_described(settings, topic) for topic in TOPICS])
    except KafkaError as error:
        cause = await cause_of(error, options)
        raise settings.mistake("kafka.brokers", f"cannot connect: {cause}") from None
    finally:
        with contextlib.suppress(Exception):
            await admin.close()
    created = []
    # A topic that could not be made is reported in the answer, not raised.
    for name, code, *detail in answer.topic_errors:
        if for_code(code) is NoError:
            created.append(name)
        elif for_code(code) is not TopicAlreadyExistsError:
            raise settings.mistake("kafka", f"cannot create {name}: {' '.join(map(str, detail))}")
    return created


def retention_of(topic: Topic) -> dict[str, str | int]:
    """Returns the Kafka settings that keep a topic for its time."""
    return {
        "cleanup.policy": "delete",
        "retention.ms": topic.kept_days * _DAY_MS if topic.kept_days else -1,
        "retention.bytes": -1,
    }


def _described(settings: Settings, topic: Topic) -> NewTopic:
    kafka = settings.kafka
    configs = retention_of(topic) | {
        # Kafka deletes whole segments only, so a quiet topic would keep text far beyond its time.
        "segment.ms": _DAY_MS if topic.kept_days else 30 * _DAY_MS,
        "max.message.bytes": MAX_EVENT_BYTES,
        "min.insync.replicas": min(2, kafka.replication),
    }
    return NewTopic(
        topic.address(settings.namespace),
        kafka.partitions,
        kafka.replication,
        topic_configs={name: str(value) for name, value in configs.items()},
    )
