"""Phantoms, and lesions inserted into real tissue."""
