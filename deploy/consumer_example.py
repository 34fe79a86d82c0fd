"""Prints each case's transitions so far, once each. It needs only aiokafka and an auditor's login.

KAFKA_BROKERS=… KAFKA_CA_FILE=… KAFKA_PASSWORD=… python consumer_example.py
"""

import asyncio
import json
import os
import ssl
import sys

from aiokafka import AIOKafkaConsumer


async def main() -> None:
    async with AIOKafkaConsumer(
        "refundry.decisions.v1",
        bootstrap_servers=os.environ["KAFKA_BROKERS"],
        security_protocol="SASL_SSL",
        ssl_context=ssl.create_default_context(cafile=os.environ.get("KAFKA_CA_FILE")),
        sasl_mechanism="SCRAM-SHA-512",
        sasl_plain_username="refundry_auditor",
        sasl_plain_password=os.environ["KAFKA_PASSWORD"],
        auto_offset_reset="earliest",
    ) as consumer:
        # Kafka delivers at least once, and a repeat has the same id. In a warehouse, make the id
        # the primary key.
        seen: set[str] = set()
        for partition, end in (await consumer.end_offsets(consumer.assignment())).items():
            while await consumer.position(partition) < end:
                event = json.loads((await consumer.getone(partition)).value)
                if event["type"] == "refundry.case_moved.v1" and event["id"] not in seen:
                    seen.add(event["id"])
                    sys.stdout.write(f"{event['subject']} {event['data']['state']}\n")


asyncio.run(main())
