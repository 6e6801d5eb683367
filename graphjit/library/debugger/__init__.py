"""TensorFlow's command-line debugger, which stops around a run to show its tensors."""
