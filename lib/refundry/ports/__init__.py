"""What the services need of the outside, as interfaces. `connectors` implements them."""
