"""Owns all wording. Writes replies, notes, tags, status and group to Zendesk, once each."""
