"""Holds the logic of the decision service. It does no I/O."""
