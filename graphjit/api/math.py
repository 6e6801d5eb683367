"""Top-level names: math."""
