"""Carries events between a service's schema and Kafka."""
