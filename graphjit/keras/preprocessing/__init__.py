"""`tf.keras.preprocessing`."""

from graphjit.keras.preprocessing import sequence
