"""Functions that a graph holds, and the ops that call them."""
