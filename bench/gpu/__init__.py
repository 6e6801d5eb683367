"""`graphjit-bench gpu`: checks and times the CUDA back end, and writes one report."""
