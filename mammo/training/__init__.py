"""Block sets, cross-validation and runs."""
