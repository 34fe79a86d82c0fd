"""The `shopify` back end, on the GraphQL Admin API."""
