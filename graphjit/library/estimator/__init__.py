"""`tf.estimator`, for a program's own model function on one machine. There are no canned estimators."""
