"""What the containers' path asks of testcontainers, with a mock in place of the Docker client."""

from unittest.mock import patch

from testcontainers.core.container import DockerContainer

from tests.integration.containers import containers


def test_both_servers_are_published_on_loopback_at_the_addresses_that_the_tests_get():
    with (
        patch("testcontainers.core.container.DockerClient"),
        patch.object(DockerContainer, "__enter__", autospec=True) as started,
        patch.object(DockerContainer, "__exit__", return_value=False),
        containers() as (brokers, admin_url),
    ):
        kafka, postgres = (call.args[0] for call in started.call_args_list)
    ((kafka_host, kafka_port),) = kafka.ports.values()
    ((postgres_host, postgres_port),) = postgres.ports.values()
    assert (kafka_host, postgres_host) == ("127.0.0.1", "127.0.0.1")
    assert brokers == f"127.0.0.1:{kafka_port}"
    assert kafka.env["KAFKA_ADVERTISED_LISTENERS"] == f"PLAINTEXT://{brokers}"
    assert admin_url.endswith(f"@127.0.0.1:{postgres_port}/{postgres.dbname}")
