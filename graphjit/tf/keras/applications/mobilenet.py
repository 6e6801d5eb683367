"""`tf.keras.applications.mobilenet`."""

from graphjit.library.keras.applications import MobileNet, decode_predictions
from graphjit.library.keras.applications import preprocess_for_mobilenet as preprocess_input
from graphjit.tf._namespace import publish

__all__ = ["MobileNet", "decode_predictions", "preprocess_input"]

publish(__name__)
