"""`tf.keras.utils`: helpers for NumPy arrays."""

from graphjit.library.keras.engine.lookup import (
    CustomObjectScope,
    custom_object_scope,
    deserialize_keras_object,
    get_custom_objects,
)
from graphjit.library.keras.engine.lookup import serialize as serialize_keras_object
from graphjit.library.keras.engine.nodes import get_source_inputs
from graphjit.library.keras.hdf5_matrix import HDF5Matrix
from graphjit.library.keras.model_utils import convert_all_kernels_in_model, multi_gpu_model, plot_model
from graphjit.library.keras.training.progress import Progbar
from graphjit.library.keras.training.sequences import GeneratorEnqueuer, OrderedEnqueuer, Sequence, SequenceEnqueuer
from graphjit.library.keras.utils import get_file, normalize, to_categorical
from graphjit.tf._namespace import publish

__all__ = [
    "CustomObjectScope", "GeneratorEnqueuer", "HDF5Matrix", "OrderedEnqueuer", "Progbar", "Sequence",
    "SequenceEnqueuer", "convert_all_kernels_in_model", "custom_object_scope", "deserialize_keras_object",
    "get_custom_objects", "get_file", "get_source_inputs", "multi_gpu_model", "normalize", "plot_model",
    "serialize_keras_object", "to_categorical",
]  # fmt: skip

publish(__name__)
