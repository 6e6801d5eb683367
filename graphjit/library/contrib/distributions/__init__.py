"""`tf.contrib.distributions`: all of `tf.distributions`, and the much-used ones that only contrib had."""
