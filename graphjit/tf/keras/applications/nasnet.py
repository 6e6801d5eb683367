"""`tf.keras.applications.nasnet`."""

from graphjit.library.keras.applications import NASNetLarge, NASNetMobile, decode_predictions
from graphjit.library.keras.applications import preprocess_for_nasnet as preprocess_input
from graphjit.tf._namespace import publish

__all__ = ["NASNetLarge", "NASNetMobile", "decode_predictions", "preprocess_input"]

publish(__name__)
