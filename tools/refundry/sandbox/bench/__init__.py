"""Measures how fast a straightforward refund goes from signed webhook to solved ticket."""
