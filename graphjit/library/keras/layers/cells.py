"""Recurrent cells: `call(inputs, states)` gives the output and the list of new states.

A kernel holds the gates side by side: i, f, c, o for the LSTM, and z, r, h for the GRU.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from graphjit.graph import TensorShape, as_shape
from graphjit.library.keras import activations, backend
from graphjit.library.keras.engine import configs
from graphjit.library.keras.engine.base_layer import Layer
from graphjit.library.keras.engine.calls import accepts
from graphjit.library.keras.engine.nodes import only
from graphjit.ops import array, math, nn
from graphjit.util import nest


def is_tf_cell(cell: Any) -> bool:
    """Whether it is one of `tf.nn.rnn_cell`'s, which builds itself in its variable scope when it is first called."""
    return getattr(cell, "_is_tf_rnn_cell", False)


def zero_state(cell: Any, batch_size: Any, dtype: Any) -> Any:
    return nest.map_structure(lambda size: array.zeros([batch_size, *as_shape(size).as_list()], dtype), cell.state_size)


def output_size(cell: Any) -> Any:
    size = getattr(cell, "output_size", None)
    return nest.flatten(cell.state_size)[0] if size is None else size


def first_state(cell: Any, batch_size: Any, dtype: Any) -> Any:
    if getattr(cell, "get_initial_state", None) is None:
        return zero_state(cell, batch_size, dtype)
    return cell.get_initial_state(inputs=None, batch_size=batch_size, dtype=dtype)


def step(cell: Any, inputs: Any, states: Any, **offered: Any) -> tuple[Any, Any]:
    """One step of a Keras cell or one of `tf.nn.rnn_cell`'s, with those of the offered arguments that it takes."""
    options = {name: value for name, value in offered.items() if accepts(cell.call, name)}
    if not is_tf_cell(cell):
        return cell.call(inputs, states, **options)
    packed = nest.pack_sequence_as(cell.state_size, nest.flatten(states))
    return cell._call_with_options(inputs, packed, options) if options else cell(inputs, packed)


def build_cell(cell: Any, input_shape: Any) -> None:
    if isinstance(cell, Layer) and not is_tf_cell(cell) and not cell.built:
        cell.build(input_shape)
        cell.built = True


class AbstractRNNCell(Layer):
    """A subclass defines `state_size`, `output_size` and `call(inputs, states)`."""

    def call(self, inputs: Any, states: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define call")

    def get_initial_state(self, inputs: Any = None, batch_size: Any = None, dtype: Any = None) -> Any:
        if inputs is not None:
            batch_size, dtype = array.shape(inputs)[0], inputs.dtype
        if batch_size is None or dtype is None:
            raise ValueError("Without inputs, batch_size and dtype cannot be None for a cell's first state")
        return zero_state(self, batch_size, dtype)


class DropoutRNNCellMixin:
    """For a program's own cell that has the rates `dropout` and `recurrent_dropout`: masks that last for a sequence."""

    dropout: float
    recurrent_dropout: float
    _dropout_mask: Any = None
    _recurrent_dropout_mask: Any = None

    def reset_dropout_mask(self) -> None:
        self._dropout_mask = None

    def reset_recurrent_dropout_mask(self) -> None:
        self._recurrent_dropout_mask = None

    def get_dropout_mask_for_cell(self, inputs: Any, training: Any, count: int = 1) -> Any:
        if self.dropout and self._dropout_mask is None:
            self._dropout_mask = _generate_dropout_mask(array.ones_like(inputs), self.dropout, training, count)
        return self._dropout_mask

    def get_recurrent_dropout_mask_for_cell(self, inputs: Any, training: Any, count: int = 1) -> Any:
        if (rate := self.recurrent_dropout) and self._recurrent_dropout_mask is None:
            self._recurrent_dropout_mask = _generate_dropout_mask(array.ones_like(inputs), rate, training, count)
        return self._recurrent_dropout_mask


def _generate_dropout_mask(ones: Any, rate: float, training: Any = None, count: int = 1) -> Any:
    return only([backend.in_train_phase(lambda: backend.dropout(ones, rate), ones, training) for _ in range(count)])


class _Cell(DropoutRNNCellMixin, AbstractRNNCell):
    """A cell with a kernel for the input, a kernel for the state, and an optional bias."""

    gates: int
    implementation = 2  # with 1, each gate has a dropout mask of its own
    _masks: tuple[Any, Any] | None = None

    def __init__(
        self, units: int, activation: Any = "tanh", use_bias: bool = True, kernel_initializer: Any = "glorot_uniform",
        recurrent_initializer: Any = "orthogonal", bias_initializer: Any = "zeros", kernel_regularizer: Any = None,
        recurrent_regularizer: Any = None, bias_regularizer: Any = None, kernel_constraint: Any = None,
        recurrent_constraint: Any = None, bias_constraint: Any = None, dropout: float = 0.0,
        recurrent_dropout: float = 0.0, **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(**kwargs)
        self.units, self.activation, self.use_bias = units, activations.get(activation), use_bias
        self._configure_weight("kernel", kernel_initializer, kernel_regularizer, kernel_constraint)
        self._configure_weight("recurrent", recurrent_initializer, recurrent_regularizer, recurrent_constraint)
        self._configure_weight("bias", bias_initializer, bias_regularizer, bias_constraint)
        self.dropout, self.recurrent_dropout = dropout, recurrent_dropout
        self.state_size: Any = units
        self.output_size = units

    def get_config(self) -> dict[str, Any]:
        settings = configs.entries(self, "units", "activation", "use_bias", "dropout", "recurrent_dropout")
        return super().get_config() | settings | configs.weight_entries(self, "kernel", "recurrent", "bias")

    def _add_bias(self, width: int) -> Any:
        return self._add_configured("bias", [width])

    def build(self, input_shape: Any) -> None:
        width = self.gates * self.units
        self.kernel = self._add_configured("kernel", [as_shape(input_shape)[-1], width])
        self.recurrent_kernel = self._add_configured("recurrent_kernel", [self.units, width], "recurrent")
        self.bias = self._add_bias(width) if self.use_bias else None
        self.built = True

    def _new_masks(self, batch_size: Any, training: Any) -> tuple[Any, Any]:
        def masks(rate: float, kernel: Any) -> list[Any]:
            if not 0 < rate < 1:
                return []
            ones = array.ones([batch_size, int(kernel.shape[0])], kernel.dtype.base_dtype)
            count = self.gates if self.implementation == 1 else 1
            return nest.flatten(_generate_dropout_mask(ones, rate, training, count))

        return masks(self.dropout, self.kernel), masks(self.recurrent_dropout, self.recurrent_kernel)

    def _dropout_masks(self, inputs: Any, training: Any) -> tuple[Any, Any]:
        return self._masks or self._new_masks(array.shape(inputs)[0], training)

    def _product(self, x: Any, kernel: Any, masks: list[Any], bias: Any = None) -> Any:
        """`x @ kernel + bias`, with one dropout mask for all of the kernel's gates or one for each."""
        if len(masks) > 1:
            parts = array.split(kernel, len(masks), 1)
            y = array.concat([math.matmul(x * mask, part) for mask, part in zip(masks, parts)], 1)
        else:
            y = math.matmul(x * masks[0] if masks else x, kernel)
        return y if bias is None else nn.bias_add(y, bias)


@contextlib.contextmanager
def same_dropout(cell: Any, batch_size: Any, training: Any) -> Iterator[None]:
    """Within the block, the cell drops the same units at every step."""
    family = cell._family() if isinstance(cell, Layer) else []
    for each in family:
        if isinstance(each, DropoutRNNCellMixin):
            each.reset_dropout_mask()
            each.reset_recurrent_dropout_mask()
    cells = [each for each in family if isinstance(each, _Cell) and each.built]
    training = training if accepts(cell.call, "training") else None
    for each in cells:
        each._masks = each._new_masks(batch_size, training)
    try:
        yield
    finally:
        for each in cells:
            each._masks = None


class SimpleRNNCell(_Cell):
    gates = 1

    def call(self, inputs: Any, states: Any, training: Any = None) -> Any:
        masks, state_masks = self._dropout_masks(inputs, training)
        carried = self._product(nest.flatten(states)[0], self.recurrent_kernel, state_masks)
        h = self.activation(self._product(inputs, self.kernel, masks, self.bias) + carried)
        return h, [h]


class LSTMCell(_Cell):
    """Its states are [h, c]. With `unit_forget_bias`, the forget gate's bias starts at 1."""

    gates = 4
    bias_initializer: Any

    def __init__(
        self, units: int, activation: Any = "tanh", recurrent_activation: Any = "hard_sigmoid", use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform", recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros", unit_forget_bias: bool = True, kernel_regularizer: Any = None,
        recurrent_regularizer: Any = None, bias_regularizer: Any = None, kernel_constraint: Any = None,
        recurrent_constraint: Any = None, bias_constraint: Any = None, dropout: float = 0.0,
        recurrent_dropout: float = 0.0, implementation: int = 1, **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(
            units, activation, use_bias, kernel_initializer, recurrent_initializer, bias_initializer,
            kernel_regularizer, recurrent_regularizer, bias_regularizer, kernel_constraint, recurrent_constraint,
            bias_constraint, dropout, recurrent_dropout, **kwargs,
        )  # fmt: skip
        self.recurrent_activation, self.implementation = activations.get(recurrent_activation), implementation
        self.unit_forget_bias, self.state_size = unit_forget_bias, [units, units]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | configs.entries(
            self, "recurrent_activation", "unit_forget_bias", "implementation"
        )

    def _add_bias(self, width: int) -> Any:
        def open_to_memory(shape: Any, dtype: Any) -> Any:
            make, n = self.bias_initializer, self.units
            return array.concat([make([n], dtype=dtype), array.ones([n], dtype), make([2 * n], dtype=dtype)], 0)

        initializer = open_to_memory if self.unit_forget_bias else self.bias_initializer
        return self._add_configured("bias", [width], initializer=initializer)

    def call(self, inputs: Any, states: Any, training: Any = None) -> Any:
        h, c = states
        masks, state_masks = self._dropout_masks(inputs, training)
        z = self._product(inputs, self.kernel, masks, self.bias) + self._product(h, self.recurrent_kernel, state_masks)
        i, f, candidate, o = array.split(z, 4, 1)
        c = self._gate("forget", f, c) * c + self._gate("input", i, c) * self.activation(candidate)
        h = self._gate("output", o, c) * self.activation(c)
        return h, [h, c]

    def _gate(self, name: str, z: Any, c: Any) -> Any:
        return self.recurrent_activation(z)


class PeepholeLSTMCell(LSTMCell):
    """An LSTM cell whose gates also see its memory."""

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        for gate in ("input", "forget", "output"):
            name = f"{gate}_gate_peephole_weights"
            setattr(self, name, self.add_weight(name, [self.units], initializer=vars(self)["kernel_initializer"]))

    def _gate(self, name: str, z: Any, c: Any) -> Any:
        return self.recurrent_activation(z + getattr(self, f"{name}_gate_peephole_weights") * c)


class GRUCell(_Cell):
    """With `reset_after`, the reset gate follows the recurrent product, which has a bias of its own."""

    gates = 3

    def __init__(
        self, units: int, activation: Any = "tanh", recurrent_activation: Any = "hard_sigmoid", use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform", recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros", kernel_regularizer: Any = None, recurrent_regularizer: Any = None,
        bias_regularizer: Any = None, kernel_constraint: Any = None, recurrent_constraint: Any = None,
        bias_constraint: Any = None, dropout: float = 0.0, recurrent_dropout: float = 0.0, implementation: int = 1,
        reset_after: bool = False, **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(
            units, activation, use_bias, kernel_initializer, recurrent_initializer, bias_initializer,
            kernel_regularizer, recurrent_regularizer, bias_regularizer, kernel_constraint, recurrent_constraint,
            bias_constraint, dropout, recurrent_dropout, **kwargs,
        )  # fmt: skip
        self.recurrent_activation, self.implementation = activations.get(recurrent_activation), implementation
        self.reset_after = reset_after

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | configs.entries(self, "recurrent_activation", "implementation", "reset_after")

    def _add_bias(self, width: int) -> Any:
        return self._add_configured("bias", [2, width] if self.reset_after else [width])

    def call(self, inputs: Any, states: Any, training: Any = None) -> Any:
        h, gate = nest.flatten(states)[0], self.recurrent_activation
        masks, state_masks = self._dropout_masks(inputs, training)
        if len(state_masks) == 1:  # a shared mask also applies to the state that is carried over
            h, state_masks = h * state_masks[0], []
        bias, state_bias = array.unstack(self.bias) if self.reset_after and self.use_bias else (self.bias, None)
        x_z, x_r, x_h = array.split(self._product(inputs, self.kernel, masks, bias), 3, 1)
        if self.reset_after:
            h_z, h_r, h_h = array.split(self._product(h, self.recurrent_kernel, state_masks, state_bias), 3, 1)
            recalled = gate(x_r + h_r) * h_h
        else:
            gating, mixing = array.split(self.recurrent_kernel, [2 * self.units, self.units], 1)
            h_z, h_r = array.split(self._product(h, gating, state_masks[:2]), 2, 1)
            recalled = self._product(gate(x_r + h_r) * h, mixing, state_masks[2:])
        z = gate(x_z + h_z)
        h = z * h + (1 - z) * self.activation(x_h + recalled)
        return h, [h]


class StackedRNNCells(Layer):
    """Cells that each take the output of the one before, as one cell.

    As in TensorFlow, a layer's `training` does not reach them: their dropout follows the learning phase.
    """

    def __init__(self, cells: Any, **kwargs: Any) -> None:
        self.reverse_state_order = kwargs.pop("reverse_state_order", False)
        if not all(hasattr(cell, "call") and hasattr(cell, "state_size") for cell in cells):
            raise ValueError(f"Each cell needs a call method and a state_size, but got {cells!r}")
        super().__init__(**kwargs)
        self.cells = list(cells)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | configs.entries(self, "cells")

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: dict[str, Any] | None = None) -> Any:
        return cls(**configs.revived(config, custom_objects))

    def _in_state_order(self, items: Any) -> tuple[Any, ...]:
        return tuple(items)[:: -1 if self.reverse_state_order else 1]

    state_size = property(lambda self: self._in_state_order(cell.state_size for cell in self.cells))
    output_size = property(lambda self: output_size(self.cells[-1]))

    def get_initial_state(self, inputs: Any = None, batch_size: Any = None, dtype: Any = None) -> tuple[Any, ...]:
        if inputs is not None:
            batch_size, dtype = array.shape(inputs)[0], inputs.dtype
        return self._in_state_order(first_state(cell, batch_size, dtype) for cell in self.cells)

    def build(self, input_shape: Any) -> None:
        shape = input_shape[0] if isinstance(input_shape, list) else input_shape
        for cell in self.cells:
            build_cell(cell, shape)
            batch = shape[0] if isinstance(shape, TensorShape) else None
            shape = TensorShape([batch]).concatenate(as_shape(output_size(cell)))
        self.built = True

    def call(self, inputs: Any, states: Any, constants: Any = None, **kwargs: Any) -> Any:
        new = []
        given = nest.pack_sequence_as(self.state_size, nest.flatten(states))
        for cell, own in zip(self.cells, self._in_state_order(given)):
            inputs, after = step(cell, inputs, own if nest.is_nested(own) else [own], constants=constants, **kwargs)
            new.append(after)
        return inputs, nest.pack_sequence_as(self.state_size, nest.flatten(self._in_state_order(new)))
