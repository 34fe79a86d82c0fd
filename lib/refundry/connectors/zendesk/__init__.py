"""Zendesk Support's REST API, as far as Refundry uses it."""
