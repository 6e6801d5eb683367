"""`tf.keras.applications.densenet`."""

from graphjit.library.keras.applications import DenseNet121, DenseNet169, DenseNet201, decode_predictions
from graphjit.library.keras.applications import preprocess_for_densenet as preprocess_input
from graphjit.tf._namespace import publish

__all__ = ["DenseNet121", "DenseNet169", "DenseNet201", "decode_predictions", "preprocess_input"]

publish(__name__)
