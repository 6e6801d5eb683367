"""The implementation of `tf.keras.datasets`. Each loader returns `(x_train, y_train), (x_test, y_test)`."""
