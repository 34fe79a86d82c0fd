"""Turns a customer's words into a typed request. Keeps no case state, and decides nothing."""
