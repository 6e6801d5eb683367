"""`tf.keras.applications.xception`."""

from graphjit.library.keras.applications import Xception, decode_predictions
from graphjit.library.keras.applications import preprocess_for_xception as preprocess_input
from graphjit.tf._namespace import publish

__all__ = ["Xception", "decode_predictions", "preprocess_input"]

publish(__name__)
