"""Runs the executor service's queued work, which includes all its outside calls."""
