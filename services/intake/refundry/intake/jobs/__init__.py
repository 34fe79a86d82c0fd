"""Runs the intake service's queued work, which includes all its outside calls."""
