"""The implementation of `tf.contrib.opt`: SciPy's minimizers, and variants of the built-in optimizers."""
