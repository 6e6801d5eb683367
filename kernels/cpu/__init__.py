"""Renders loop-level kernels as explicit-vector LLVM IR, and runs them."""
