"""`tf.keras.regularizers`: functions from a weight to a penalty."""

from graphjit.library.keras.regularizers import L1L2, Regularizer, deserialize, get, l1, l1_l2, l2, serialize
from graphjit.tf._namespace import publish

__all__ = ["L1L2", "Regularizer", "deserialize", "get", "l1", "l1_l2", "l2", "serialize"]

publish(__name__)
