"""Holds the logic of the executor service. It does no I/O."""
