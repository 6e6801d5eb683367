"""The implementation of `tf.distributions`: batches of probability distributions, whose methods build graph ops."""
