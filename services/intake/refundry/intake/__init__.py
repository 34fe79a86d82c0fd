"""The only way in: authenticates, then turns tickets and operators' commands into events."""
