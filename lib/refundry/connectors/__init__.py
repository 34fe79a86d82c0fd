"""Clients for the outside services: Zendesk, the shop and its gateway, the rule check."""
