"""The parts of `--check`: reading old source, finding the names that it uses, and judging and ranking them."""
