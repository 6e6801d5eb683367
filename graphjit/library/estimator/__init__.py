"""`tf.estimator` on one machine: for a program's own model function, and ready-made in `canned`."""
