"""Holds the logic of the understanding service. It does no I/O."""
