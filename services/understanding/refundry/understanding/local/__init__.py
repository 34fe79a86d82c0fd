"""Reads messages with a small multilingual model on this machine's processor."""
