"""Runs outside calls and timers from a leased work queue in PostgreSQL."""
