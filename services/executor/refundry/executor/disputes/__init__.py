"""Books what a dispute costs, and sends the one response that a person approved."""
