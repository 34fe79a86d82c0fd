"""Apache Kafka and PostgreSQL as child processes, with no Docker and no sudo."""
