"""`tf.keras.models`."""

from graphjit.keras.engine.network import Model as Model
from graphjit.keras.engine.sequential import Sequential as Sequential
