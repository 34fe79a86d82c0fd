"""A dispute's ticket, its evidence pack, and its draft response."""
