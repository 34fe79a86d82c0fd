"""A case's life, with no I/O: each function changes a `Turn`, and the edges store the result."""
