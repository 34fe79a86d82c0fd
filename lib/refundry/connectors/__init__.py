"""Implementations of the ports: one package for each vendor, on one HTTP client."""
