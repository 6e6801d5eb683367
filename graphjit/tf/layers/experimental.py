"""`tf.layers.experimental`: makes the layers of `tf.layers` follow Keras' rules."""

from graphjit.library.layers.base import keras_style_scope, set_keras_style
from graphjit.tf._namespace import publish

__all__ = ["keras_style_scope", "set_keras_style"]

publish(__name__)
