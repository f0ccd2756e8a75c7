"""Cost-interval learning on arrays."""
