"""`tf.keras.utils`: helpers for NumPy arrays."""

from graphjit.library.keras.engine.lookup import (
    CustomObjectScope,
    custom_object_scope,
    deserialize_keras_object,
    get_custom_objects,
)
from graphjit.library.keras.engine.lookup import serialize as serialize_keras_object
from graphjit.library.keras.engine.nodes import get_source_inputs
from graphjit.library.keras.training.progress import Progbar
from graphjit.library.keras.training.sequences import GeneratorEnqueuer, OrderedEnqueuer, Sequence, SequenceEnqueuer
from graphjit.library.keras.utils import get_file, normalize, to_categorical
from graphjit.tf._namespace import publish

__all__ = [
    "CustomObjectScope", "GeneratorEnqueuer", "OrderedEnqueuer", "Progbar", "Sequence", "SequenceEnqueuer",
    "custom_object_scope", "deserialize_keras_object", "get_custom_objects", "get_file", "get_source_inputs",
    "normalize", "serialize_keras_object", "to_categorical",
]  # fmt: skip

publish(__name__)
