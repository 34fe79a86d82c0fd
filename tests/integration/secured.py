"""A Kafka that wants TLS, a password and an ACL, and a PostgreSQL that wants TLS."""

import argparse
import asyncio
import shlex
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from aiokafka.conn import create_conn
from aiokafka.protocol.admin import CreateAclsRequest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from refundry.sandbox.processes import LOOPBACK, ProcessGroup, free_port
from refundry.sandbox.servers.kafka import LocalKafka
from refundry.sandbox.servers.postgres import LocalPostgres
from refundry.sandbox.servers.startup import Servers

# As Kafka's protocol numbers them.
OPERATIONS = {"Read": 3, "Write": 4, "Create": 5, "Describe": 8, "DescribeConfigs": 10}
RESOURCES, PATTERNS, ALLOW = {"topic": 2, "group": 3}, {"literal": 3, "prefixed": 4}, 3


def new_identity():
    """Returns a private key, and a self-signed certificate for the loopback address."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string(f"CN={x509.random_serial_number()}")
    day = timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address(LOOPBACK))]), False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return private, certificate.public_bytes(pem)


@asynccontextmanager
async def secured_servers(logins):
    """Gives the servers, the secured listener and the authority's file.

    `Servers.brokers` is another listener, on which a test is the cluster's own administrator.
    """
    async with ProcessGroup() as process_group:
        private, certificate = new_identity()
        authority, store = process_group.folder / "ca.pem", process_group.folder / "kafka.pem"
        authority.write_bytes(certificate)
        store.write_bytes(private + certificate)
        kafka, postgres = LocalKafka(process_group), LocalPostgres(process_group)
        secured = f"{LOOPBACK}:{free_port()}"
        listeners = f"PLAINTEXT://{kafka.brokers},SASL_SSL://{secured}"
        changes = {
            "listeners": f"{listeners},CONTROLLER://{kafka.controller}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": (
                "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL"
            ),
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": store,
            "sasl.enabled.mechanisms": "SCRAM-SHA-512",
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": (
                "org.apache.kafka.common.security.scram.ScramLoginModule required;"
            ),
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
        }
        await asyncio.gather(kafka.create(print, changes, logins), postgres.create(print))
        postgres.require_tls(private + certificate)
        try:
            await asyncio.gather(kafka.start(), postgres.start())
            url = f"{postgres.admin_url}?sslmode=verify-full&sslrootcert={authority}"
            yield Servers(process_group, kafka.brokers, url, kafka, postgres), secured, authority
        finally:
            await postgres.stop()


async def apply_acls(brokers, lines):
    """Does with each line what kafka-acls.sh does, without starting a JVM for it."""
    parser = argparse.ArgumentParser(exit_on_error=False)
    parser.add_argument("--add", action="store_true", required=True)
    parser.add_argument("--allow-principal", required=True)
    parser.add_argument("--resource-pattern-type", choices=PATTERNS)
    for option in ("operation", *RESOURCES):
        parser.add_argument(f"--{option}", action="append", default=[])
    connection = await create_conn(LOOPBACK, int(brokers.split(":")[1]))
    try:
        for asked in (parser.parse_args(shlex.split(line)) for line in lines):
            requests = [
                CreateAclsRequest(
                    resource_type=code,
                    resource_name=name,
                    resource_pattern_type_filter=PATTERNS[asked.resource_pattern_type],
                    principal=asked.allow_principal,
                    host="*",
                    operation=OPERATIONS[operation],
                    permission_type=ALLOW,
                )
                for resource, code in RESOURCES.items()
                for name in getattr(asked, resource)
                for operation in asked.operation
            ]
            for answer in await asyncio.gather(*map(connection.send, requests)):
                assert [code for code, _ in answer.creation_responses] == [0]
    finally:
        connection.close()
