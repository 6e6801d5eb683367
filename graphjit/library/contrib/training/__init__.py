"""The implementation of `tf.contrib.training`: hyperparameters, and training ops and loops."""
