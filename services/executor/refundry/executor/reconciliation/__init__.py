"""Decisions against the ledger against the provider."""
