"""Holds the logic of the notifier service. It does no I/O."""
