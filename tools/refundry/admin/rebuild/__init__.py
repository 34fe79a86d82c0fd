"""Rebuilds, from the topics, what a restore to an earlier moment has lost."""
