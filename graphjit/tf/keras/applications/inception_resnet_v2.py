"""`tf.keras.applications.inception_resnet_v2`."""

from graphjit.library.keras.applications import InceptionResNetV2, decode_predictions
from graphjit.library.keras.applications import preprocess_for_inception_resnet_v2 as preprocess_input
from graphjit.tf._namespace import publish

__all__ = ["InceptionResNetV2", "decode_predictions", "preprocess_input"]

publish(__name__)
