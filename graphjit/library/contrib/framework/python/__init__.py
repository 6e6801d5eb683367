"""The private paths of `tf.contrib.framework` that programs import."""
