"""The parts of `tf.contrib` that programs still use."""
