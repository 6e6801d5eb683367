"""`tf.keras.experimental`."""

from graphjit.library.feature_column.keras_layers import SequenceFeatures
from graphjit.library.keras.layers.cells import PeepholeLSTMCell
from graphjit.library.keras.optimizers.schedules import (
    CosineDecay,
    CosineDecayRestarts,
    LinearCosineDecay,
    NoisyLinearCosineDecay,
)
from graphjit.library.keras.saving.saved_model import export_saved_model, load_from_saved_model
from graphjit.library.keras.training.sequences import terminate_keras_multiprocessing_pools
from graphjit.tf._namespace import publish

__all__ = [
    "CosineDecay", "CosineDecayRestarts", "LinearCosineDecay", "NoisyLinearCosineDecay", "PeepholeLSTMCell",
    "SequenceFeatures", "export_saved_model", "load_from_saved_model", "terminate_keras_multiprocessing_pools",
]  # fmt: skip

publish(__name__)
