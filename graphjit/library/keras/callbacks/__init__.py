"""`tf.keras.callbacks`: objects that `fit`, `evaluate` and `predict` call as they go."""
