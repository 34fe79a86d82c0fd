"""Keeps a service from working on a database that was restored from a backup."""
