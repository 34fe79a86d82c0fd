"""Connects a service to its PostgreSQL schema, and runs its transactions."""
