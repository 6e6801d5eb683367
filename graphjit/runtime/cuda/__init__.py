"""Runs plans on a CUDA device: a GPU, or numba's simulator. Nothing here is imported unless one is chosen."""
