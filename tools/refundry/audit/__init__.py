"""The auditor's consumer. It reads the two lasting topics, and nothing else."""
