"""The only service that decides. It owns the cases, the limits and the modes."""
