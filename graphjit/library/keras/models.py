"""`tf.keras.models`."""

from graphjit.library.keras.engine.network import Model as Model
from graphjit.library.keras.engine.sequential import Sequential as Sequential
