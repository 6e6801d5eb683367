"""The base classes that TensorFlow's Keras keeps apart from the public ones."""

from graphjit.library.keras.engine.network import Network as Network
