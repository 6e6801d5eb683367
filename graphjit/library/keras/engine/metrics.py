"""The running mean that `Layer.add_metric` keeps."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Operation, Tensor, control_dependencies
from graphjit.library.keras import backend
from graphjit.library.keras.engine.base_layer import Layer
from graphjit.ops import array, math


class Mean(Layer):
    """Its two variables join no collection, so checkpoints leave them out. Keras' session initialises them."""

    def __init__(self, name: str = "mean", dtype: Any = None) -> None:
        super().__init__(name=name, dtype=dtype or backend.floatx())
        self.total, self.count = (
            self.add_weight(role, initializer="zeros", trainable=False, collections=[]) for role in ("total", "count")
        )
        self.built = True

    def update_state(self, values: Any) -> Operation:
        values = math.cast(values, self.dtype)
        with control_dependencies([self.total.assign_add(math.reduce_sum(values))]):
            return self.count.assign_add(math.cast(array.size(values), self.dtype)).op

    def result(self) -> Tensor:
        return math.div_no_nan(self.total.read_value(), self.count.read_value())

    def reset_states(self) -> None:
        backend.batch_set_value([(self.total, 0), (self.count, 0)])

    def call(self, inputs: Any) -> Tensor:
        """The mean, after counting `inputs`."""
        with control_dependencies([self.update_state(inputs)]):
            return self.result()
