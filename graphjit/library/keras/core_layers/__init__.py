"""The Keras layers that `tf.layers` subclasses, and their bases.

They stand apart from `keras.layers`, which exports them, so that `tf.layers` does not load the rest of Keras' layers.
"""
