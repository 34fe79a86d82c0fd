"""Checks all that a deployment depends on. It only reads."""
