"""Top-level names: array."""
