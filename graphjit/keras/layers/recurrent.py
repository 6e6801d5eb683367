"""Layers that run a cell over sequences. A masked step leaves the states alone, and repeats the output before it."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from graphjit.control_flow import TensorArray, while_loop
from graphjit.graph import as_shape
from graphjit.keras import backend
from graphjit.keras.backend.tensors import sizes_of
from graphjit.keras.engine.base_layer import Layer
from graphjit.keras.layers import cells
from graphjit.ops import array, math
from graphjit.recurrent.steps import transpose_batch_time
from graphjit.util import nest

_Advance = Callable[[list[Any], list[Any]], list[Any]]  # from a step's inputs and [output, *states] to the next


def _unrolled(advance: _Advance, sequences: list[Any], carried: list[Any]) -> tuple[Any, list[Any]]:
    if sequences[0].shape[0].value is None:
        raise ValueError("A recurrent layer can be unrolled only if the number of steps is static")
    outputs = []
    for now in zip(*map(array.unstack, sequences)):
        carried = advance(list(now), carried)
        outputs.append(carried[0])
    return array.stack(outputs), carried


def _looped(advance: _Advance, sequences: list[Any], carried: list[Any]) -> tuple[Any, list[Any]]:
    steps = sizes_of(sequences[0])[0]
    sources = [TensorArray(x.dtype, steps).unstack(x) for x in sequences]

    def body(time: Any, outputs: TensorArray, before: list[Any]) -> Any:
        after = advance([source.read(time) for source in sources], before)
        for new, old in zip(after, before):
            new.set_shape(old.shape)
        return time + 1, outputs.write(time, after[0]), after

    start = 0, TensorArray(carried[0].dtype, steps), carried
    _, outputs, carried = while_loop(lambda time, *_: time < steps, body, start)
    stacked = outputs.stack()
    stacked.set_shape(sequences[0].shape[:1].concatenate(carried[0].shape))
    return stacked, carried


class RNN(Layer):
    """Gives the last output, or all with `return_sequences`, followed by the states with `return_state`.

    If `stateful`, a call starts from the states that the layer's `updates` last stored.
    """

    def __init__(
        self, cell: Any, return_sequences: bool = False, return_state: bool = False, go_backwards: bool = False,
        stateful: bool = False, unroll: bool = False, time_major: bool = False, zero_output_for_mask: bool = False,
        **kwargs: Any,
    ) -> None:  # fmt: skip
        if "input_dim" in kwargs or "input_length" in kwargs:
            kwargs.setdefault("input_shape", (kwargs.pop("input_length", None), kwargs.pop("input_dim", None)))
        self.cell = cells.StackedRNNCells(cell) if isinstance(cell, list | tuple) else cell
        if not (hasattr(self.cell, "call") and hasattr(self.cell, "state_size")):
            raise ValueError(f"A cell needs a call method and a state_size, but got {cell!r}")
        super().__init__(**kwargs)
        self.return_sequences, self.return_state, self.go_backwards = return_sequences, return_state, go_backwards
        self.stateful, self.unroll, self.time_major = stateful, unroll, time_major
        self.zero_output_for_mask = zero_output_for_mask
        self._keras_states: list[Any] = []

    @property
    def states(self) -> list[Any]:
        return self._keras_states or [None] * len(nest.flatten(self.cell.state_size))

    def build(self, input_shape: Any) -> None:
        shape = as_shape(input_shape[0] if isinstance(input_shape, list) else input_shape).with_rank_at_least(3)
        batch = shape[int(self.time_major)].value
        for layer in self._family():
            layer._dtype = layer._dtype or self.dtype
        cells.build_cell(self.cell, as_shape([batch]).concatenate(shape[2:]))
        if self.stateful:
            if batch is None:
                raise ValueError(f"Layer {self.name} is stateful, so it needs a static batch size")
            zeros = nest.flatten(cells.zero_state(self.cell, batch, self.dtype or backend.floatx()))
            self._keras_states = [backend.variable(value, value.dtype) for value in zeros]
        self.built = True

    def reset_states(self, states: Any = None) -> None:
        if not self.stateful:
            raise AttributeError(f"Layer {self.name} is not stateful")
        zeros = [np.zeros(state.shape.as_list()) for state in self._keras_states]
        backend.batch_set_value(zip(self._keras_states, zeros if states is None else nest.flatten(states), strict=True))

    def get_initial_state(self, inputs: Any) -> list[Any]:
        batch = sizes_of(inputs)[int(self.time_major)]
        if hasattr(self.cell, "get_initial_state"):
            return nest.flatten(self.cell.get_initial_state(inputs=None, batch_size=batch, dtype=inputs.dtype))
        return nest.flatten(cells.zero_state(self.cell, batch, inputs.dtype))

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return nest.flatten(mask)[0] if self.return_sequences else None

    def __call__(self, inputs: Any, initial_state: Any = None, **kwargs: Any) -> Any:  # type: ignore[override]
        return super().__call__(inputs, **kwargs | ({} if initial_state is None else {"initial_state": initial_state}))

    def call(
        self, inputs: Any, mask: Any = None, training: Any = None, initial_state: Any = None, constants: Any = None
    ) -> Any:
        if isinstance(inputs, list):
            inputs, initial_state = inputs[0], inputs[1:] or initial_state
        if initial_state is None:
            initial_state = self._keras_states or self.get_initial_state(inputs)
        states = [array.identity(state) for state in nest.flatten(initial_state)]
        if len(states) != len(self.states):
            raise ValueError(f"Layer {self.name} has {len(self.states)} states, but was given {len(states)}")
        mask = nest.flatten(mask)[0]
        sequences = [inputs] if mask is None else [inputs, math.cast(mask, "bool")]
        sequences = sequences if self.time_major else [transpose_batch_time(x) for x in sequences]
        sequences = [array.reverse(x, [0]) for x in sequences] if self.go_backwards else sequences
        batch = sizes_of(sequences[0])[1]
        blank = array.zeros([batch, *as_shape(cells.output_size(self.cell)).as_list()], states[0].dtype)

        def advance(now: list[Any], before: list[Any]) -> list[Any]:
            output, after = cells.step(self.cell, now[0], before[1:], training, constants)
            if mask is None:
                return [output, *after]
            kept = [blank if self.zero_output_for_mask else before[0], *before[1:]]
            return [array.where(array.reshape(now[1], [-1]), new, old) for new, old in zip([output, *after], kept)]

        with cells.same_dropout(self.cell, batch, training):
            outputs, (last, *states) = (_unrolled if self.unroll else _looped)(advance, sequences, [blank, *states])
        self.add_update([variable.assign(state) for variable, state in zip(self._keras_states, states)], inputs)
        if self.return_sequences:
            last = outputs if self.time_major else transpose_batch_time(outputs)
        return [last, *states] if self.return_state else last


class _OfCell(RNN):
    """Takes its cell's arguments, and by keyword those of RNN. The cell's attributes can be read from the layer."""

    cell_class: Any

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        names = inspect.signature(self.cell_class.__init__).parameters
        own = {name: kwargs.pop(name) for name in list(kwargs) if name in names}
        super().__init__(self.cell_class(*args, **own, trainable=kwargs.get("trainable", True)), **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name not in inspect.signature(self.cell_class.__init__).parameters:
            return object.__getattribute__(self, name)
        return getattr(self.cell, name)

    def _positional_names(self) -> list[str]:
        return list(inspect.signature(self.cell_class.__init__).parameters)[1:]


class SimpleRNN(_OfCell):
    cell_class = cells.SimpleRNNCell


class LSTM(_OfCell):
    cell_class = cells.LSTMCell


class GRU(_OfCell):
    cell_class = cells.GRUCell
