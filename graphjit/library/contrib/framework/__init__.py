"""The implementation of `tf.contrib.framework`: argument scopes, and helpers that make, find and restore variables."""
