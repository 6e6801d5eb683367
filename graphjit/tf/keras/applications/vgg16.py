"""`tf.keras.applications.vgg16`."""

from graphjit.library.keras.applications import VGG16, decode_predictions
from graphjit.library.keras.applications import preprocess_for_vgg16 as preprocess_input
from graphjit.tf._namespace import publish

__all__ = ["VGG16", "decode_predictions", "preprocess_input"]

publish(__name__)
