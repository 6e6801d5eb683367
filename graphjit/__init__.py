"""graphjit runs TensorFlow 1.x programs on fused native kernels."""
