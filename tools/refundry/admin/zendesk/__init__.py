"""Sets a Zendesk account up for Refundry."""
