"""Handles what arrives at the decision service."""
