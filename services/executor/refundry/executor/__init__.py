"""Owns the ledger. Records its intent, acts once, and reports what happened."""
