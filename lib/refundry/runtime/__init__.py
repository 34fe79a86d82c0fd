"""Runs a service: delivers each event at least once, and gives it its effect once."""
