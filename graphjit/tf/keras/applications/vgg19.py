"""`tf.keras.applications.vgg19`."""

from graphjit.library.keras.applications import VGG19, decode_predictions
from graphjit.library.keras.applications import preprocess_for_vgg19 as preprocess_input
from graphjit.tf._namespace import publish

__all__ = ["VGG19", "decode_predictions", "preprocess_input"]

publish(__name__)
