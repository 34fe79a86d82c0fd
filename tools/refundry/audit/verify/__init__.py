"""Checks an export with nothing but the public keys."""
