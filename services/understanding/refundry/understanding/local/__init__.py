"""Reads intents with a small model on this machine's CPU. Needs the optional extra `local`."""
