"""The CUDA renderer: loop-level kernels as Python source for numba.cuda, which is simulated or compiled to a cubin."""
