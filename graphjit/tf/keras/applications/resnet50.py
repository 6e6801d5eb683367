"""`tf.keras.applications.resnet50`."""

from graphjit.library.keras.applications import ResNet50, decode_predictions
from graphjit.library.keras.applications import preprocess_for_resnet50 as preprocess_input
from graphjit.tf._namespace import publish

__all__ = ["ResNet50", "decode_predictions", "preprocess_input"]

publish(__name__)
