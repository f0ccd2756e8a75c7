"""The model, and block scores to clusters."""
