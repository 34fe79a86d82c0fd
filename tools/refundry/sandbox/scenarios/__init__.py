"""Scenario files: a shop, its orders, what people do, and what must follow."""
