"""The batch normalisation layer. Its moving statistics change only in runs that include its UPDATE_OPS."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphjit.graph import Tensor, graph_of
from graphjit.library.keras.core_layers import normalization as keras
from graphjit.library.layers.base import Layer
from graphjit.library.variables.initializers import Ones, Zeros

_ZEROS, _ONES = Zeros(), Ones()


class BatchNormalization(keras.BatchNormalization, Layer):
    """Normalises over every axis but `axis`. Unlike Keras', it is not in training unless `training` says so."""

    def call(self, inputs: Any, training: Any = False) -> Any:
        return super().call(inputs, training)


def batch_normalization(
    inputs: Any, axis: Any = -1, momentum: Any = 0.99, epsilon: float = 1e-3, center: bool = True, scale: bool = True,
    beta_initializer: Any = _ZEROS, gamma_initializer: Any = _ONES, moving_mean_initializer: Any = _ZEROS,
    moving_variance_initializer: Any = _ONES, beta_regularizer: Any = None, gamma_regularizer: Any = None,
    beta_constraint: Any = None, gamma_constraint: Any = None, training: Any = False, trainable: bool = True,
    name: Any = None, reuse: Any = None, renorm: bool = False, renorm_clipping: Any = None,
    renorm_momentum: Any = 0.99, fused: bool | None = None, virtual_batch_size: int | None = None,
    adjustment: Callable[[Tensor], tuple[Any, Any]] | None = None,
) -> Tensor:  # fmt: skip
    """Makes a `BatchNormalization` and calls it. `training` is a bool or a bool tensor."""
    options = {key: value for key, value in locals().items() if key not in ("inputs", "training", "reuse")}
    with graph_of([inputs]).as_default():
        return BatchNormalization(**options, _scope=name, _reuse=reuse)(inputs, training=training)
