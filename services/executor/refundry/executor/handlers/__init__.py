"""Handles what arrives at the executor service."""
