"""Starts a deployment's folder: settings, policy, keys and secrets."""
