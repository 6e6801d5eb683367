"""What a Keras model does with data: `compile`, `fit`, `evaluate` and `predict`."""
