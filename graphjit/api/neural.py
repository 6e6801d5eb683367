"""Top-level names: neural."""
