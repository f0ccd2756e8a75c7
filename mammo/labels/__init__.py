"""Data sets and importers of marks."""
