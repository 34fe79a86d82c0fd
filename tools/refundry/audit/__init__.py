"""Verifies and reports on the records of the two lasting topics. It reads nothing else."""
