"""`tensorflow.python`, TensorFlow's private layout. graphjit.compat composes most of its modules from public names."""
