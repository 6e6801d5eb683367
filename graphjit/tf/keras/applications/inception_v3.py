"""`tf.keras.applications.inception_v3`."""

from graphjit.library.keras.applications import InceptionV3, decode_predictions
from graphjit.library.keras.applications import preprocess_for_inception_v3 as preprocess_input
from graphjit.tf._namespace import publish

__all__ = ["InceptionV3", "decode_predictions", "preprocess_input"]

publish(__name__)
