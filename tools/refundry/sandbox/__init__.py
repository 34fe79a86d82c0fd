"""Runs the real services on real Kafka and PostgreSQL, against simulated outside services."""
