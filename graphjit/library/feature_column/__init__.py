"""`tf.feature_column`: descriptions of a model's inputs, and the layers that turn features into tensors by them."""
