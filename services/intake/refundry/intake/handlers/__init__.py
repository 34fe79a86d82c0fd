"""Handles what arrives at the intake service."""
