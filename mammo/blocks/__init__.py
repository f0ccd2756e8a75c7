"""Breast mask, block grid and features."""
