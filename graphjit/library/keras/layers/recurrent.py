"""Layers that run a cell over sequences."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.graph import TensorShape, as_shape
from graphjit.library.keras import backend
from graphjit.library.keras.backend.tensors import sizes_of
from graphjit.library.keras.engine import configs
from graphjit.library.keras.engine.base_layer import Layer
from graphjit.library.keras.engine.calls import accepts
from graphjit.library.keras.engine.nodes import are_keras_tensors, only
from graphjit.library.keras.layers import cells
from graphjit.util import nest


def _as_list(items: Any) -> list[Any]:
    return list(items) if isinstance(items, list | tuple) else [] if items is None else [items]


class TakesStates(Layer):
    """A layer whose first states and constants come by name, or after the sequences in a list of inputs."""

    _num_constants: int | None = None

    def _split(self, inputs: Any, initial_state: Any, constants: Any) -> tuple[Any, list[Any], list[Any]]:
        if isinstance(inputs, list):
            border = len(inputs) - (0 if constants else self._num_constants or 0)
            return inputs[0], inputs[1:border] or _as_list(initial_state), inputs[border:] or _as_list(constants)
        return inputs, _as_list(initial_state), _as_list(constants)

    def __call__(self, inputs: Any, initial_state: Any = None, constants: Any = None, **kwargs: Any) -> Any:
        given = {"initial_state": _as_list(initial_state), "constants": _as_list(constants)}
        self._num_constants = len(given["constants"]) or self._num_constants
        if are_keras_tensors(more := [*given["initial_state"], *given["constants"]]):
            # As inputs, they are part of the graph of layers.
            return super().__call__([only(inputs), *more], **kwargs)
        return super().__call__(inputs, **kwargs, **{name: value for name, value in given.items() if value})

    def _check_inputs(self, inputs: Any) -> None:
        is_alone = isinstance(inputs, list) and len(nest.flatten(self.input_spec)) == 1
        super()._check_inputs(inputs[0] if is_alone else inputs)
        if (rank := nest.flatten(inputs)[0].shape.rank) is not None and rank < 3:
            raise ValueError(f"Input 0 of layer {self.name} is incompatible: expected ndim=3, found ndim={rank}")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | ({"num_constants": self._num_constants} if self._num_constants else {})

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: dict[str, Any] | None = None) -> Any:
        settings = {name: value for name, value in config.items() if name != "num_constants"}
        layer = cls(**configs.revived(settings, custom_objects))
        layer._num_constants = config.get("num_constants")
        return layer


class RNN(TakesStates):
    """Gives the last output, or all with `return_sequences`, followed by the states with `return_state`.

    A tuple of inputs goes to the cell as a tuple. If `stateful`, a call starts from the states that the layer's
    `updates` last stored.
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
    def states(self) -> Any:
        return self._keras_states or _as_list(nest.map_structure(lambda _: None, self.cell.state_size)) or [None]

    @states.setter
    def states(self, states: Any) -> None:
        self._keras_states = states

    def get_config(self) -> dict[str, Any]:
        flags = "return_sequences", "return_state", "go_backwards", "stateful", "unroll", "time_major"
        config = super().get_config() | configs.entries(self, "cell", *flags)
        return config | {"zero_output_for_mask": self.zero_output_for_mask} if self.zero_output_for_mask else config

    def build(self, input_shape: Any) -> None:
        has_states = isinstance(input_shape, list) and isinstance(input_shape[0], list | tuple | TensorShape)
        shapes = input_shape[0] if has_states else input_shape
        shapes = nest.map_structure(self._step_shape, shapes if _holds_shapes(shapes) else as_shape(shapes))
        for layer in self._family():
            if layer._keras_style:  # the others take the dtype of their first input
                layer._dtype = layer._dtype or self.dtype
        cells.build_cell(self.cell, shapes)
        if self.stateful:
            if (batch := nest.flatten(shapes)[0][0].value) is None:
                raise ValueError(f"Layer {self.name} is stateful, so it needs a static batch size")
            zeros = cells.zero_state(self.cell, batch, self.dtype or backend.floatx())
            self._keras_states = _as_list(nest.map_structure(lambda x: backend.variable(x, x.dtype), zeros))
        self.built = True

    def _step_shape(self, shape: TensorShape) -> TensorShape:
        return TensorShape([shape.with_rank_at_least(2)[int(self.time_major)]]).concatenate(shape[2:])

    def reset_states(self, states: Any = None) -> None:
        if not self.stateful:
            raise AttributeError(f"Layer {self.name} is not stateful")
        if not (variables := nest.flatten(self._keras_states)):
            raise ValueError(f"Layer {self.name} has no states until it is built: it needs to know its batch size")
        shapes = [tuple(variable.shape.as_list()) for variable in variables]
        values = list(map(np.zeros, shapes)) if states is None else nest.flatten(states)
        if (given := list(map(np.shape, values))) != shapes:
            raise ValueError(f"Layer {self.name} has states of the shapes {shapes}, but was given {given}")
        backend.batch_set_value(zip(variables, values))

    def get_initial_state(self, inputs: Any) -> list[Any]:
        x = nest.flatten(inputs)[0]
        return _as_list(cells.first_state(self.cell, sizes_of(x)[int(self.time_major)], x.dtype))

    def compute_output_shape(self, input_shape: Any) -> Any:
        shapes = super().compute_output_shape(input_shape)
        return [shapes[0], *nest.flatten(shapes[1:])] if self.return_state else shapes

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        kept = nest.flatten(mask)[0] if self.return_sequences else None
        return [kept, *[None] * len(self.states)] if self.return_state else kept

    def call(
        self, inputs: Any, mask: Any = None, training: Any = None, initial_state: Any = None, constants: Any = None
    ) -> Any:
        inputs, states, constants = self._split(inputs, initial_state, constants)
        states = states or self._keras_states or self.get_initial_state(inputs)
        if (given := len(nest.flatten(states))) != (count := len(nest.flatten(self.states))):
            raise ValueError(f"Layer {self.name} has {count} states, but was given {given}")
        if constants and not accepts(self.cell.call, "constants"):
            raise ValueError(f"The cell of layer {self.name} takes no constants")
        offered = {"training": training} | ({"constants": tuple(constants)} if constants else {})
        batch = sizes_of(nest.flatten(inputs)[0])[int(self.time_major)]
        with cells.same_dropout(self.cell, batch, training):
            last, outputs, states = backend.rnn(
                lambda now, before: cells.step(self.cell, now, before, **offered), inputs, states, self.go_backwards,
                nest.flatten(mask)[0], unroll=self.unroll, time_major=self.time_major,
                zero_output_for_mask=self.zero_output_for_mask,
            )  # fmt: skip
        stored = zip(nest.flatten(self._keras_states), nest.flatten(states))
        self.add_update([variable.assign(state) for variable, state in stored], inputs)
        result = outputs if self.return_sequences else last
        return [*(result if isinstance(result, list) else [result]), *states] if self.return_state else result


def _holds_shapes(value: Any) -> bool:
    return nest.is_nested(value) and all(isinstance(each, TensorShape) for each in nest.flatten(value))


class _OfCell(RNN):
    """An RNN that makes its own cell, whose settings it shows as its own, in attributes and in its config."""

    _CELL_SETTINGS = frozenset({
        "units", "activation", "recurrent_activation", "use_bias", "unit_forget_bias", "dropout", "recurrent_dropout",
        "implementation", "reset_after",
        *(f"{role}_{what}" for role in ("kernel", "recurrent", "bias") for what in configs.WEIGHT_OPTIONS),
    })  # fmt: skip

    def __getattr__(self, name: str) -> Any:
        return getattr(self.cell, name) if name in self._CELL_SETTINGS else object.__getattribute__(self, name)

    def get_config(self) -> dict[str, Any]:
        config = super().get_config() | configs.entries(self, "activity_regularizer")
        of_cell = config.pop("cell")["config"]
        return config | {name: value for name, value in of_cell.items() if name in self._CELL_SETTINGS}


class SimpleRNN(_OfCell):
    def __init__(
        self, units: int, activation: Any = "tanh", use_bias: bool = True, kernel_initializer: Any = "glorot_uniform",
        recurrent_initializer: Any = "orthogonal", bias_initializer: Any = "zeros", kernel_regularizer: Any = None,
        recurrent_regularizer: Any = None, bias_regularizer: Any = None, activity_regularizer: Any = None,
        kernel_constraint: Any = None, recurrent_constraint: Any = None, bias_constraint: Any = None,
        dropout: float = 0.0, recurrent_dropout: float = 0.0, return_sequences: bool = False,
        return_state: bool = False, go_backwards: bool = False, stateful: bool = False, unroll: bool = False,
        **kwargs: Any,
    ) -> None:  # fmt: skip
        kwargs.pop("implementation", None)  # it has only one
        cell = cells.SimpleRNNCell(
            units, activation, use_bias, kernel_initializer, recurrent_initializer, bias_initializer,
            kernel_regularizer, recurrent_regularizer, bias_regularizer, kernel_constraint, recurrent_constraint,
            bias_constraint, dropout, recurrent_dropout, trainable=kwargs.get("trainable", True),
        )  # fmt: skip
        super().__init__(
            cell, return_sequences, return_state, go_backwards, stateful, unroll,
            activity_regularizer=activity_regularizer, **kwargs,
        )  # fmt: skip


class LSTM(_OfCell):
    def __init__(
        self, units: int, activation: Any = "tanh", recurrent_activation: Any = "hard_sigmoid", use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform", recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros", unit_forget_bias: bool = True, kernel_regularizer: Any = None,
        recurrent_regularizer: Any = None, bias_regularizer: Any = None, activity_regularizer: Any = None,
        kernel_constraint: Any = None, recurrent_constraint: Any = None, bias_constraint: Any = None,
        dropout: float = 0.0, recurrent_dropout: float = 0.0, implementation: int = 1, return_sequences: bool = False,
        return_state: bool = False, go_backwards: bool = False, stateful: bool = False, unroll: bool = False,
        **kwargs: Any,
    ) -> None:  # fmt: skip
        cell = cells.LSTMCell(
            units, activation, recurrent_activation, use_bias, kernel_initializer, recurrent_initializer,
            bias_initializer, unit_forget_bias, kernel_regularizer, recurrent_regularizer, bias_regularizer,
            kernel_constraint, recurrent_constraint, bias_constraint, dropout, recurrent_dropout, implementation or 1,
            trainable=kwargs.get("trainable", True),
        )  # fmt: skip
        super().__init__(
            cell, return_sequences, return_state, go_backwards, stateful, unroll,
            activity_regularizer=activity_regularizer, **kwargs,
        )  # fmt: skip


class GRU(_OfCell):
    def __init__(
        self, units: int, activation: Any = "tanh", recurrent_activation: Any = "hard_sigmoid", use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform", recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros", kernel_regularizer: Any = None, recurrent_regularizer: Any = None,
        bias_regularizer: Any = None, activity_regularizer: Any = None, kernel_constraint: Any = None,
        recurrent_constraint: Any = None, bias_constraint: Any = None, dropout: float = 0.0,
        recurrent_dropout: float = 0.0, implementation: int = 1, return_sequences: bool = False,
        return_state: bool = False, go_backwards: bool = False, stateful: bool = False, unroll: bool = False,
        reset_after: bool = False, **kwargs: Any,
    ) -> None:  # fmt: skip
        cell = cells.GRUCell(
            units, activation, recurrent_activation, use_bias, kernel_initializer, recurrent_initializer,
            bias_initializer, kernel_regularizer, recurrent_regularizer, bias_regularizer, kernel_constraint,
            recurrent_constraint, bias_constraint, dropout, recurrent_dropout, implementation or 1, reset_after,
            trainable=kwargs.get("trainable", True),
        )  # fmt: skip
        super().__init__(
            cell, return_sequences, return_state, go_backwards, stateful, unroll,
            activity_regularizer=activity_regularizer, **kwargs,
        )  # fmt: skip
