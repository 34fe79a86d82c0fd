"""Signs what a service publishes on a signed topic, and chains the records that are evidence."""

from collections.abc import Sequence
from typing import Any

from refundry.contracts.envelope import Event
from refundry.contracts.signatures import SigningKey, TrustedKeys
from refundry.contracts.topics import TOPICS, ServiceName
from refundry.runtime.config.settings import Settings, read_file
from refundry.runtime.db.sql import Sql
from refundry.runtime.db.writes import HeldWrites, Write

_MOVE_HEADS = Write("""
    UPDATE chains SET head = ($2::text[])[array_position($1::text[], key)] WHERE key = ANY ($1)
""")
_ADD_TO_PERIOD = Write("""
    INSERT INTO unsealed
    SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::bigint[])
""")


def trusted_keys(settings: Settings, writer: str) -> TrustedKeys:
    file = settings.file.parent / getattr(settings.signing, writer)
    return TrustedKeys({str(file): read_file(file)})


def own_key(settings: Settings, service: ServiceName) -> SigningKey | None:
    """A key that its readers would refuse stops start-up, before it has signed anything."""
    if not any(topic.signed and service in topic.writers for topic in TOPICS):
        return None
    name = f"signing.private_keys.{service}"
    try:
        key = SigningKey.from_pem(settings.secret(name))
    except ValueError as error:
        raise settings.mistake(name, str(error)) from None
    if key not in trusted_keys(settings, service):
        raise settings.mistake(f"signing.{service}", f"lacks the public half of {name}")
    if key in trusted_keys(settings, "executor" if service == "decision" else "decision"):
        raise settings.mistake(name, "decision and the executor must not share a key")
    return key


async def written(
    sql: Sql, writes: HeldWrites, key: SigningKey | None, events: Sequence[Event[Any]]
) -> list[bytes]:
    """Each event as it goes to Kafka. Its chain stays locked until the transaction ends."""
    chains = {e.data.partition_key(e.shop): e.shop for e in events if e.data.topic.lasting}
    query = "SELECT * FROM lock_chains($1, $2)"
    rows = await sql.fetch(query, list(chains), list(chains.values())) if chains else []
    heads = {row["key"]: row["head"] for row in rows}
    periods = {row["key"]: row["period"] for row in rows}
    values = []
    for event in events:
        if not event.data.topic.signed:
            values.append(event.model_dump_json().encode())
            continue
        assert key is not None, "only a signed topic's own writer publishes on it"
        if not event.data.topic.lasting:
            values.append(key.sign(event.model_dump(mode="json"))[0])
            continue
        chain, worth = event.data.partition_key(event.shop), event.data.worth
        place = {"partitionkey": chain, "previous": heads[chain], "period": periods[chain]}
        value, heads[chain] = key.sign(event.model_copy(update=place).model_dump(mode="json"))
        values.append(value)
        amount = (worth.currency, worth.minor) if worth else (None, None)
        writes.add(_MOVE_HEADS, chain, (chain, heads[chain]))
        writes.add(_ADD_TO_PERIOD, len(values), (event.shop, heads[chain], event.type, *amount))
    return values
