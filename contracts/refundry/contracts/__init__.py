"""What the services say to each other: events, topics, money and codes."""
