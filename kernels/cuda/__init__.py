"""The CUDA renderer: loop-level kernels as numba.cuda source, which is simulated, or translated and compiled."""
