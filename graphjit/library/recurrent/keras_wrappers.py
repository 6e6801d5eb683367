"""TensorFlow 2's wrappers. They are Keras cells, which build the cell inside them and call its `call`."""

from __future__ import annotations

import functools
from typing import Any

from graphjit.graph import name_scope
from graphjit.library.keras.layers.cells import AbstractRNNCell, first_state
from graphjit.library.recurrent import wrappers

_LAYER_OPTIONS = "name", "trainable"


class _KerasWrapper(AbstractRNNCell):
    _kind: type[wrappers.Surrounding]

    def __init__(self, cell: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(**{name: kwargs.pop(name) for name in _LAYER_OPTIONS if name in kwargs})
        self.cell = cell
        # Only the method is kept, so that the older wrapper does not count as a layer of this one.
        self._around = self._kind(cell, *args, **kwargs)._around

    state_size = property(lambda self: self.cell.state_size)
    output_size = property(lambda self: self.cell.output_size)

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        with name_scope(type(self).__name__ + "ZeroState", values=[batch_size]):
            return first_state(self.cell, batch_size, dtype)

    def get_initial_state(self, inputs: Any = None, batch_size: Any = None, dtype: Any = None) -> Any:
        return self.cell.get_initial_state(inputs=inputs, batch_size=batch_size, dtype=dtype)

    def build(self, inputs_shape: Any) -> None:
        if not self.cell.built:
            self.cell.build(inputs_shape)
        self.built = True

    def call(self, inputs: Any, state: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        return self._around(functools.partial(self.cell.call, **kwargs), inputs, state)


class DropoutWrapperV2(_KerasWrapper):
    _kind = wrappers.DropoutWrapper
    wrapped_cell = property(lambda self: self.cell)


class ResidualWrapperV2(_KerasWrapper):
    _kind = wrappers.ResidualWrapper


class DeviceWrapperV2(_KerasWrapper):
    _kind = wrappers.DeviceWrapper


RNNCellDropoutWrapper, RNNCellResidualWrapper, RNNCellDeviceWrapper = (
    DropoutWrapperV2,
    ResidualWrapperV2,
    DeviceWrapperV2,
)
