"""Cells made of other cells. Apart from MultiRNNCell they open no scope, so they leave variable names as they are."""

from __future__ import annotations

import functools
import itertools
import numbers
import operator
from collections.abc import Callable
from typing import Any

from graphjit.graph import Tensor, as_shape, constant_value, convert_to_tensor, device, name_scope
from graphjit.library.control_flow import TensorArray
from graphjit.library.recurrent.base import LSTMStateTuple, RNNCell, Wrapper
from graphjit.library.variables import variable_scope
from graphjit.ops import array, math, nn
from graphjit.ops.random import random_uniform
from graphjit.util import nest

Step = Callable[[Any, Any], Any]


class MultiRNNCell(RNNCell):
    """A stack: each cell's output is the next one's input. The state has one part for each."""

    def __init__(self, cells: Any, state_is_tuple: bool = True) -> None:
        super().__init__()
        if not cells:
            raise ValueError("MultiRNNCell needs at least one cell")
        if not nest.is_nested(cells):
            raise TypeError(f"cells must be a list or a tuple, not {cells!r}")
        self._cells, self._state_is_tuple = cells, state_is_tuple
        if not state_is_tuple and any(nest.is_nested(cell.state_size) for cell in cells):
            raise ValueError("Some of the cells have tuples for states, so state_is_tuple must be set")

    @property
    def state_size(self) -> Any:
        sizes = tuple(cell.state_size for cell in self._cells)
        return sizes if self._state_is_tuple else sum(sizes)

    @property
    def output_size(self) -> Any:
        return self._cells[-1].output_size

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        with name_scope(type(self).__name__ + "ZeroState", values=[batch_size]):
            if self._state_is_tuple:
                return tuple(cell.zero_state(batch_size, dtype) for cell in self._cells)
            return super().zero_state(batch_size, dtype)

    def call(self, inputs: Any, state: Any) -> Any:
        if self._state_is_tuple and not (nest.is_nested(state) and len(state) >= len(self._cells)):
            raise ValueError(f"Expected state to be a tuple of {len(self._cells)} parts, one for each cell: {state!r}")
        states, start = [], 0
        for level, cell in enumerate(self._cells):
            with variable_scope(f"cell_{level}"):
                if self._state_is_tuple:
                    own = state[level]
                else:
                    own, start = array.slice(state, [0, start], [-1, cell.state_size]), start + cell.state_size
                inputs, own = cell(inputs, own)
                states.append(own)
        return inputs, tuple(states) if self._state_is_tuple else array.concat(states, 1)


class Surrounding(Wrapper):
    """A wrapper that only does something before and after its cell's step."""

    def _around(self, step: Step, inputs: Any, state: Any) -> Any:
        raise NotImplementedError

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        return self._around(functools.partial(self._cell, scope=scope), inputs, state)


def _all_but_memory(state: Any) -> Any:
    return LSTMStateTuple(False, True) if isinstance(state, LSTMStateTuple) else not isinstance(state, TensorArray)


def _probability(value: Any, name: str) -> Any:
    """A float if it is known, and else a tensor."""
    tensor = convert_to_tensor(value)
    known = constant_value(tensor)
    if known is not None and not 0 <= known <= 1:
        raise ValueError(f"{name} must be between 0 and 1, but is {known}")
    return tensor if known is None else float(known)


def drops_anything(keep_prob: Any) -> bool:
    return not isinstance(keep_prob, numbers.Real) or float(keep_prob) < 1


class DropoutWrapper(Surrounding):
    """Dropout on the input, the output, and the parts of the state that `dropout_state_filter_visitor` picks.

    With `variational_recurrent`, a run has one mask for all its steps and for the whole batch.
    """

    def __init__(
        self, cell: Any, input_keep_prob: Any = 1.0, output_keep_prob: Any = 1.0, state_keep_prob: Any = 1.0,
        variational_recurrent: bool = False, input_size: Any = None, dtype: Any = None, seed: Any = None,
        dropout_state_filter_visitor: Callable[[Any], Any] | None = None,
    ) -> None:  # fmt: skip
        super().__init__(cell)
        if dropout_state_filter_visitor is not None and not callable(dropout_state_filter_visitor):
            raise TypeError(f"dropout_state_filter_visitor must be callable, not {dropout_state_filter_visitor!r}")
        self._dropout_state_filter, self._seed = dropout_state_filter_visitor or _all_but_memory, seed
        with name_scope("DropoutWrapperInit"):
            self._input_keep_prob = _probability(input_keep_prob, "input_keep_prob")
            self._state_keep_prob = _probability(state_keep_prob, "state_keep_prob")
            self._output_keep_prob = _probability(output_keep_prob, "output_keep_prob")
        self._noise: dict[str, Any] = {}
        if variational_recurrent:
            if dtype is None:
                raise ValueError("With variational_recurrent, DropoutWrapper needs a dtype")
            if drops_anything(self._input_keep_prob):
                if input_size is None:
                    raise ValueError("With variational_recurrent, dropout on the input needs input_size")
                self._draw_noise("input", input_size, dtype)
            self._draw_noise("state", cell.state_size, dtype)
            self._draw_noise("output", cell.output_size, dtype)

    @property
    def wrapped_cell(self) -> Any:
        return self._cell

    def _seed_for(self, role: str, position: int) -> int | None:
        if self._seed is None:
            return None
        import hashlib

        digest = hashlib.md5(f"{self._seed}{role}_{position}".encode(), usedforsecurity=False).digest()
        return int.from_bytes(digest[:4]) & 0x7FFFFFFF

    def _draw_noise(self, role: str, sizes: Any, dtype: Any) -> None:
        positions = itertools.count()

        def draw(size: Any) -> Tensor:
            shape = array.concat([[1], as_shape(size).as_list()], 0)
            return random_uniform(shape, dtype=dtype, seed=self._seed_for(role, next(positions)))

        self._noise[role] = nest.map_structure(draw, sizes)

    def _drop(self, role: str, values: Any, keep_prob: Any) -> Any:
        if not drops_anything(keep_prob):
            return values
        chosen = nest.get_traverse_shallow_structure(self._dropout_state_filter, values) if role == "state" else values
        positions = itertools.count()

        def drop(wanted: Any, value: Any, noise: Any) -> Any:
            position = next(positions)
            if wanted is False:
                return value
            if role not in self._noise:
                return nn.dropout(value, rate=1.0 - keep_prob, seed=self._seed_for(role, position))
            mask = math.floor(keep_prob + noise)
            result = math.div(value, keep_prob) * mask
            result.set_shape(value.shape)
            return result

        return nest.map_structure_up_to(chosen, drop, chosen, values, self._noise.get(role, values))

    def _around(self, step: Step, inputs: Any, state: Any) -> Any:
        output, state = step(self._drop("input", inputs, self._input_keep_prob), state)
        state = self._drop("state", state, self._state_keep_prob)
        return self._drop("output", output, self._output_keep_prob), state


def combine_alike(combine: Callable[[Any, Any], Any], inputs: Any, outputs: Any) -> Any:
    """Combines each input of a cell with its output, which must have the same shape."""
    nest.map_structure(lambda x, y: x.shape.assert_is_compatible_with(y.shape), inputs, outputs)
    return nest.map_structure(combine, inputs, outputs)


class ResidualWrapper(Surrounding):
    """The output is `residual_fn(inputs, outputs)`: by default, their sum."""

    def __init__(self, cell: Any, residual_fn: Callable[[Any, Any], Any] | None = None) -> None:
        super().__init__(cell)
        self._residual_fn = residual_fn

    def _around(self, step: Step, inputs: Any, state: Any) -> Any:
        outputs, state = step(inputs, state)
        if self._residual_fn is None:
            return combine_alike(operator.add, inputs, outputs), state
        return self._residual_fn(inputs, outputs), state


class DeviceWrapper(Surrounding):
    """Makes the cell's ops under `tf.device(device)`."""

    def __init__(self, cell: Any, device: Any) -> None:
        super().__init__(cell)
        self._device = device

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        with device(self._device):
            return super().zero_state(batch_size, dtype)

    def _around(self, step: Step, inputs: Any, state: Any) -> Any:
        with device(self._device):
            return step(inputs, state)
