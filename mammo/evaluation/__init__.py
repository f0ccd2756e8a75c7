"""Cost tables, FROC and significance."""
