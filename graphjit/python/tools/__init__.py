"""TensorFlow's command-line tools."""
