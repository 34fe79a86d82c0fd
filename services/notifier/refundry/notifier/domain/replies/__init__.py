"""Puts together what is said to a customer, from a notice and the wording of their shop."""
