"""A page for the simulated help desk, on which a newcomer plays the customer and the reviewer."""
