"""`tf.keras.preprocessing`."""

from graphjit.library.keras.preprocessing import sequence
