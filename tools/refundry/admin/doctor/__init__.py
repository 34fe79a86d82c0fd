"""Checks all that a deployment depends on. It only reads, unless it is told to write."""
