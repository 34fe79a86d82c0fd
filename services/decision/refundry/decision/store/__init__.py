"""Reads and writes the tables of the decision service."""
