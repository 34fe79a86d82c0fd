"""Reads a deployment's settings, and the files that they name."""
