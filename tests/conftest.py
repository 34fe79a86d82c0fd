from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--infra",
        choices=("local", "containers"),
        default="local",
        help="Run Kafka and PostgreSQL as child processes, or in containers.",
    )
