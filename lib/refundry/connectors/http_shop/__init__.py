"""The `http` back end: a two-route contract that any shop can implement."""
