"""Runs the decision service's queued work, which includes all its outside calls."""
