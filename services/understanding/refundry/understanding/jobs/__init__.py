"""Runs the understanding service's queued work, which includes all its outside calls."""
