"""Runs the notifier service's queued work, which includes all its outside calls."""
