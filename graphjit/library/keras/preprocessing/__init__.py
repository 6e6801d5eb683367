"""The implementation of `tf.keras.preprocessing`."""
