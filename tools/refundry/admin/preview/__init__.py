"""Plays example conversations through the real rules, to show a shop its own replies."""
