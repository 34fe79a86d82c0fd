"""One small module for each thing that Refundry can do. `choice` lists them."""
