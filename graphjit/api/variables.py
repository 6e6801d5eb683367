"""Top-level names: variables."""
