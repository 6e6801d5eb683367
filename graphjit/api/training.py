"""Top-level names: training."""
