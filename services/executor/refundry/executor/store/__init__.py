"""Reads and writes the tables of the executor service."""
