"""Cases with known outcomes: where they come from, and how a policy scores on them."""
