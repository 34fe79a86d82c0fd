"""Reads the refunds in a payment provider's export, however it was last saved."""
