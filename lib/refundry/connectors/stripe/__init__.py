"""The `stripe` back end: orders from the shop contract, money from Stripe."""
