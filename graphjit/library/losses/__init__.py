"""The implementation of `tf.losses`: weighted losses, and the graph's collections of them."""
