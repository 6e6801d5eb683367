"""`tf.keras.applications.mobilenet_v2`."""

from graphjit.library.keras.applications import MobileNetV2, decode_predictions
from graphjit.library.keras.applications import preprocess_for_mobilenet_v2 as preprocess_input
from graphjit.tf._namespace import publish

__all__ = ["MobileNetV2", "decode_predictions", "preprocess_input"]

publish(__name__)
