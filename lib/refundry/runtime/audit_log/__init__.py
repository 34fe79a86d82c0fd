"""Signs, chains and seals the records of the lasting topics."""
