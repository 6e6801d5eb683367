"""The top-level names of TensorFlow 1.14, gathered by family."""
