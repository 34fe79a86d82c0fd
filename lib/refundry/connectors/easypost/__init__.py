"""The connector to EasyPost, which sells return labels and follows their parcels."""
