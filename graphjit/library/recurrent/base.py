"""What every cell is: a layer from (input, state) to (output, new state), with the batch first in each tensor.

A size, as in `state_size` and `output_size`, is an int, a TensorShape or a tensor, and leaves the batch out.
"""

from __future__ import annotations

import collections
import copy
from collections.abc import Callable
from typing import Any

from graphjit.graph import (
    DType,
    Graph,
    Tensor,
    TensorShape,
    as_shape,
    constant,
    convert_to_tensor,
    dimension_value,
    int32,
    is_tensor,
    name_scope,
    static_value,
)
from graphjit.library.keras.engine import base_layer
from graphjit.library.keras.engine.base_layer import distinct
from graphjit.library.layers.base import Layer
from graphjit.library.tracking.base import TrackableReference
from graphjit.library.tracking.object_graph import dependencies
from graphjit.library.variables import VariableScope, get_variable_scope, variable_scope
from graphjit.ops import array
from graphjit.util import nest


class LSTMStateTuple(collections.namedtuple("LSTMStateTuple", ("c", "h"))):
    """An LSTM's memory, and its last output."""

    __slots__ = ()

    @property
    def dtype(self) -> DType:
        if self.c.dtype != self.h.dtype:
            raise TypeError(f"The two parts of an LSTM's state differ in dtype: {self.c.dtype!r} and {self.h.dtype!r}")
        return self.c.dtype


def _size_vector(size: Any) -> Tensor:
    if isinstance(size, Tensor):
        if size.shape.rank not in (0, 1):
            raise ValueError(f"A size must be a scalar or a vector, not {size!r}")
        return array.expand_dims(size, 0) if size.shape.rank == 0 else size
    shape = as_shape(size)
    if not shape.is_fully_defined():
        raise ValueError(f"A size must be fully known, or else be a tensor, but is {shape}")
    return constant(shape.as_list(), int32)


def static_shape_of(size: Any) -> TensorShape:
    if not isinstance(size, Tensor):
        return as_shape(size)
    known = static_value(size)
    if known is not None:
        return TensorShape(known.reshape(-1).tolist())
    count = 1 if size.shape.rank == 0 else size.shape[0].value
    return TensorShape(None if count is None else [None] * count)


def batch_shape(prefix: Any, suffix: Any, static: bool = False) -> Any:
    """The shape of a batch of `prefix` items of size `suffix`: a tensor, or with `static` what is known of it."""
    if not static:
        return array.concat([_size_vector(prefix), _size_vector(suffix)], 0)
    for size in (prefix, suffix):
        if isinstance(size, Tensor) or as_shape(size).is_fully_defined():
            _size_vector(size)  # unused, but seeded streams count ops
    shape = static_shape_of(prefix).concatenate(static_shape_of(suffix))
    return None if shape.rank is None else shape.as_list()


def zero_tensors(state_size: Any, batch_size: Any, dtype: Any) -> Any:
    """A batch of zeros for each size in a nest."""

    def zeros(size: Any) -> Tensor:
        result = array.zeros(batch_shape(batch_size, size), dtype)
        result.set_shape(batch_shape(batch_size, size, static=True))
        return result

    return nest.map_structure(zeros, state_size)


def _lacking(cell: Any) -> list[str]:
    lacking = [name for name in ("output_size", "state_size") if not (hasattr(type(cell), name) or hasattr(cell, name))]
    if not (hasattr(cell, "zero_state") or hasattr(cell, "get_initial_state")):
        lacking.append("zero_state")
    return lacking if callable(cell) else [*lacking, "__call__"]


def is_like_cell(cell: Any) -> bool:
    return not _lacking(cell)


def assert_like_rnncell(cell_name: str, cell: Any) -> None:
    if lacking := _lacking(cell):
        raise TypeError(f"The argument {cell_name!r} ({cell!r}) is not an RNNCell: it has no {', '.join(lacking)}")


class RNNCell(Layer):
    """A subclass has `state_size` and `output_size`, and either `call` or a `__call__` of its own.

    One with its own `__call__` often skips this class's constructor, so `zero_state` relies on nothing from there.
    """

    _is_tf_rnn_cell = True  # Keras' RNN looks for this

    @property
    def state_size(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define state_size")

    @property
    def output_size(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define output_size")

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        state_size = self.state_size
        with name_scope(type(self).__name__ + "ZeroState", values=[batch_size]):
            return zero_tensors(state_size, batch_size, dtype)

    def get_initial_state(self, inputs: Any = None, batch_size: Any = None, dtype: Any = None) -> Any:
        """`zero_state`, for the batch size and dtype of `inputs` if that is given."""
        if inputs is not None:
            inputs = convert_to_tensor(inputs, name="inputs")
            if batch_size is not None and not inputs.shape[:1].is_compatible_with(static_shape_of(batch_size)):
                raise ValueError(f"The batch size from input tensor is different from {batch_size}: {inputs!r}")
            if dtype is not None and inputs.dtype != dtype:
                raise ValueError(f"The dtype from input tensor is different from {dtype!r}: {inputs!r}")
            batch_size, dtype = dimension_value(inputs.shape[0]) or array.shape(inputs)[0], inputs.dtype
        if batch_size is None or dtype is None:
            raise ValueError("Without inputs, batch_size and dtype cannot be None for an initial state")
        return self.zero_state(batch_size, dtype)

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        """The output and the new state. What `call` gets from `get_variable` joins the cell's weights."""
        with variable_scope(get_variable_scope() if scope is None else scope, custom_getter=self._keep) as opened:
            return super().__call__(inputs, state, scope=None if scope is None else opened)

    def _call_with_options(self, inputs: Any, state: Any, options: dict[str, Any]) -> Any:
        """For Keras' RNN, which has arguments such as `training` for `call`. `__call__` takes none."""
        return Layer.__call__(self, inputs, state, **options)

    def _keep(self, getter: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        variable = getter(*args, **kwargs)
        weights = self._trainable_weights if getattr(variable, "trainable", False) else self._non_trainable_weights
        weights[:] = distinct([*weights, variable])
        return variable

    @property
    def _checkpoint_dependencies(self) -> list[TrackableReference]:
        return [TrackableReference(*item) for item in dependencies(self).items()]

    def _inner_layers(self) -> list[base_layer.Layer]:
        members = [x for value in vars(self).values() for x in (value if isinstance(value, list | tuple) else [value])]
        return [member for member in members if isinstance(member, base_layer.Layer) and member._is_constructed()]

    @property
    def trainable_weights(self) -> list[Any]:
        inner = [weight for layer in self._inner_layers() for weight in layer.trainable_weights]
        return distinct(self._trainable_weights + inner) if self.trainable else []

    @property
    def non_trainable_weights(self) -> list[Any]:
        layers = self._inner_layers()
        inner = [x for layer in layers for x in (layer.non_trainable_weights if self.trainable else layer.weights)]
        return distinct(super().non_trainable_weights + inner)

    def __deepcopy__(self, memo: dict[int, Any]) -> RNNCell:
        """A cell with the same settings that has not been called yet, and so will get variables where it is."""
        fresh: dict[str, Any] = {"built": False, "_scope": None, "_trainable_weights": [], "_non_trainable_weights": []}
        if self._is_constructed():
            fresh |= {"_keras_calls": [], "_keras_losses": [], "_keras_updates": [], "_keras_metrics": {}}
        kept = {name: value for name, value in vars(self).items() if name not in fresh}
        for leaf in nest.flatten(kept):
            if is_tensor(leaf) or isinstance(leaf, Graph | VariableScope):
                memo[id(leaf)] = leaf
        other = memo[id(self)] = object.__new__(type(self))
        vars(other).update(copy.deepcopy(kept, memo), **fresh)
        return other


class LayerRNNCell(RNNCell):
    """A cell that makes its variables in `build`, as other layers do."""

    def __call__(self, inputs: Any, state: Any, scope: Any = None, *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        return Layer.__call__(self, inputs, state, *args, scope=scope, **kwargs)


class Wrapper(RNNCell):
    """A cell around another, whose sizes and initial state it has."""

    def __init__(self, cell: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        assert_like_rnncell("cell", cell)
        self._cell = self.cell = cell

    @property
    def state_size(self) -> Any:
        return self._cell.state_size

    @property
    def output_size(self) -> Any:
        return self._cell.output_size

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        with name_scope(type(self).__name__ + "ZeroState", values=[batch_size]):
            return self._cell.zero_state(batch_size, dtype)
