"""Holds the logic of the intake service. It does no I/O."""
