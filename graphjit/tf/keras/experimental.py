"""`tf.keras.experimental`."""

from graphjit.library.keras.layers.cells import PeepholeLSTMCell
from graphjit.library.keras.optimizers.schedules import (
    CosineDecay,
    CosineDecayRestarts,
    LinearCosineDecay,
    NoisyLinearCosineDecay,
)
from graphjit.tf._namespace import publish

__all__ = ["CosineDecay", "CosineDecayRestarts", "LinearCosineDecay", "NoisyLinearCosineDecay", "PeepholeLSTMCell"]

publish(__name__)
