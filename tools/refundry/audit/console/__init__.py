"""Serves the read-only web console."""
