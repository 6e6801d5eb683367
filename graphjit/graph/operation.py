"""A graph's nodes (Operation) and edges (Tensor). Only a Graph makes them; both compare and hash by identity."""

from __future__ import annotations

import contextlib
import linecache
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import numpy as np

from graphjit import errors
from graphjit.graph.attr import Attr
from graphjit.graph.defaults import run_in_session
from graphjit.graph.devices import DeviceSpec, device_name
from graphjit.graph.dtypes import DType
from graphjit.graph.operators import TensorOperators
from graphjit.graph.private_views import OperationViews, TensorViews
from graphjit.graph.registry import OpDef
from graphjit.graph.shapes import UNKNOWN, TensorShape

if TYPE_CHECKING:
    from graphjit.graph.graph import Graph

_NOT_THE_USERS = (os.path.dirname(errors.__file__) + os.sep, contextlib.contextmanager.__code__.co_filename)


def user_frame() -> tuple[str, int, str]:
    """The file, line and function of the innermost call from outside graphjit."""
    frame = sys._getframe(1)
    while frame.f_code.co_filename.startswith(_NOT_THE_USERS) and frame.f_back is not None:
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name


def _encoded(value: Any) -> Any:
    if isinstance(value, TensorShape):
        return value.as_proto()
    if isinstance(value, np.ndarray):
        from graphjit.formats.tensors import make_tensor_proto

        return make_tensor_proto(value)
    return value.encode(errors="surrogateescape") if isinstance(value, str) else value


def plain_attrs(kinds: Mapping[str, Attr], attrs: Mapping[str, Any]) -> dict[str, Any]:
    """The attrs, with the values that any AttrValue messages among them hold."""
    plain = dict(attrs)
    for name, value in attrs.items():
        if type(value).__name__ == "AttrValue":
            from graphjit.formats.attrs import read_attr

            plain[name] = read_attr(value, kinds[name].kind if name in kinds else None)
    return plain


class Operation(OperationViews):
    """One node. `attrs` holds plain values with defaults filled in, and `_id` grows in the order of creation."""

    _id = 0
    device = ""
    control_flow_context: Any = None
    custom_gradient: Callable[..., Any] | None = None  # takes the place of the op type's gradient

    def __init__(
        self, graph: Graph, definition: OpDef, name: str, inputs: Iterable[Tensor], attrs: dict[str, Any]
    ) -> None:
        self.graph = graph
        self.definition = definition
        self.type = definition.name
        self.name = name
        self.inputs = tuple(inputs)
        self.control_inputs: list[Operation] = []
        self.attrs = attrs
        self._frame = graph.scopes.frame or user_frame()
        self._original_op = graph.scopes.original_op
        self.outputs: list[Tensor] = []
        for argument in definition.output_args:
            for dtype in argument.dtypes(attrs):
                self.outputs.append(Tensor(self, len(self.outputs), dtype))

    @property
    def site(self) -> tuple[str, int]:
        """The file and line of the user's program that made this op."""
        return self._frame[:2]

    @property
    def traceback(self) -> list[tuple[str, int, str, str]]:
        """The user's innermost frame. Keeping whole stacks would cost more than making the op."""
        return [(*self._frame, linecache.getline(*self.site).strip())]

    @property
    def node_def(self) -> Any:
        from graphjit.formats.graph_def import as_node_def

        return as_node_def(self)

    @property
    def op_def(self) -> Any:
        from graphjit.formats.attrs import op_def

        return op_def(self.definition)

    def values(self) -> tuple[Tensor, ...]:
        return tuple(self.outputs)

    def get_attr(self, name: str) -> Any:
        """An attr as TF gives it: strings as bytes, shapes and tensors as messages, and lists as lists."""
        if name not in self.attrs:
            raise ValueError(f"Operation '{self.name}' has no attr named '{name}'.")
        value = self.attrs[name]
        return [_encoded(item) for item in value] if type(value) is tuple else _encoded(value)

    def colocation_groups(self) -> list[bytes]:
        return self.get_attr("_class") if "_class" in self.attrs else [f"loc:@{self.name}".encode()]

    def run(self, feed_dict: Any = None, session: Any = None) -> None:
        run_in_session(self, feed_dict, session)

    def _get_control_flow_context(self) -> Any:
        return self.control_flow_context

    def _set_attr(self, attr_name: str, attr_value: Any) -> None:
        """Sets an attr from an AttrValue, on an op that has not run yet."""
        self.attrs |= self.definition.convert_attrs(plain_attrs(self.definition.attr_kinds, {attr_name: attr_value}))

    def _set_device(self, device: str | DeviceSpec | None) -> None:
        self.device = device_name(device)

    def _add_control_inputs(self, ops: Iterable[Operation]) -> None:
        for op in ops:
            self.graph.check_owns(op)
            if op not in self.control_inputs:
                self.control_inputs.append(op)

    def _add_control_input(self, op: Operation) -> None:
        self._add_control_inputs([op])

    @property
    def _outputs(self) -> list[Tensor]:
        return self.outputs

    def _remove_all_control_inputs(self) -> None:
        self.control_inputs = []

    @property
    def _control_outputs(self) -> list[Operation]:
        return [op for op in self.graph.get_operations() if self in op.control_inputs]

    def _update_input(self, index: int, tensor: Tensor) -> None:
        """Rewires an input of an op that has not run yet, as a loop's back edge needs."""
        self.graph.check_owns(tensor)
        inputs = list(self.inputs)
        inputs[index]._consumers.remove(self)
        inputs[index] = tensor
        tensor._consumers.append(self)
        self.inputs = tuple(inputs)
        self.graph.in_order &= tensor.op._id < self._id
        self.graph.static_facts.clear()

    def __repr__(self) -> str:
        return f"<tf.Operation '{self.name}' type={self.type}>"

    def __str__(self) -> str:
        return str(self.node_def)


class TensorLike:
    """The base of all that stands for a value in a graph. Each has a `graph`, an `op` and a `dtype`."""

    graph: Any
    op: Any
    dtype: Any


def is_tensor(x: Any) -> bool:
    return isinstance(x, TensorLike)


class Tensor(TensorLike, TensorOperators, TensorViews):
    """One output of an op."""

    OVERLOADABLE_OPERATORS = {name for name, method in vars(TensorOperators).items() if callable(method)}

    def __init__(self, op: Operation, value_index: int, dtype: DType) -> None:
        self.op: Operation = op
        self.graph: Graph = op.graph
        self.value_index = value_index
        self.dtype: DType = dtype
        self._shape_val = UNKNOWN  # TensorFlow's name: programs write to it to loosen the shapes of an imported graph
        self._consumers: list[Operation] = []

    @property
    def shape(self) -> TensorShape:
        return self._shape_val

    @shape.setter
    def shape(self, value: TensorShape) -> None:
        self._shape_val = value

    _shape = shape

    def _shape_as_list(self) -> list[int | None] | None:
        return self.shape.as_list() if self.shape else None

    def _shape_tuple(self) -> tuple[int | None, ...] | None:
        return self.shape.sizes

    def _rank(self) -> int | None:
        return self.shape.rank

    @property
    def name(self) -> str:
        return f"{self.op.name}:{self.value_index}"

    @property
    def device(self) -> str:
        return self.op.device

    def consumers(self) -> list[Operation]:
        return list(self._consumers)

    def get_shape(self) -> TensorShape:
        return self.shape

    def set_shape(self, shape: Any) -> None:
        """Adds to what is known of the static shape. Raises ValueError if the two disagree."""
        try:
            merged = self.shape.merge_with(shape)
        except ValueError as error:
            raise ValueError(f"Cannot set the shape of '{self.name}': {error}") from None
        if merged.sizes != self.shape.sizes:
            self.shape = merged
            if self._consumers or any(self in facts for facts in self.graph.static_facts.values()):
                self.graph.static_facts.clear()

    def eval(self, feed_dict: Any = None, session: Any = None) -> Any:
        return run_in_session(self, feed_dict, session)

    def _refuse(self, use: str, advice: str) -> NoReturn:
        raise TypeError(f"Tensor '{self.name}' has no value until it is run, so it cannot be {use}. {advice}")

    def __bool__(self) -> NoReturn:
        self._refuse("used as a Python bool", "Test `is not None`, or branch with tf.cond or tf.where.")

    __nonzero__ = __bool__

    def __iter__(self) -> NoReturn:
        advice = "Tensor objects are only iterable in eager execution; use tf.unstack or tf.map_fn."
        self._refuse("iterated over", advice)

    def __repr__(self) -> str:
        return f"<tf.Tensor '{self.name}' shape={self.shape} dtype={self.dtype.name}>"

    def __str__(self) -> str:
        shape = f", shape={self.shape}" if self.shape else ""
        device = f", device={self.device}" if self.device else ""
        return f'Tensor("{self.name}"{shape}, dtype={self.dtype.name}{device})'


class IndexedSlices(TensorLike):
    """Some rows of a larger tensor that is zero elsewhere: row `indices[i]` is `values[i]`, and repeats add up."""

    def __init__(self, values: Any, indices: Any, dense_shape: Any = None) -> None:
        self.values = values
        self.indices = indices
        self.dense_shape = dense_shape

    name = property(lambda self: self.values.name)
    device = property(lambda self: self.values.device)
    op = property(lambda self: self.values.op)
    dtype = property(lambda self: self.values.dtype)
    graph = property(lambda self: self.values.graph)

    def consumers(self) -> list[Operation]:
        return list(dict.fromkeys(op for part in self._components() for op in part.consumers()))

    def _components(self) -> list[Any]:
        return [self.values, self.indices] + ([] if self.dense_shape is None else [self.dense_shape])

    def _with_components(self, parts: list[Any]) -> IndexedSlices:
        return IndexedSlices(*parts)

    def __neg__(self) -> IndexedSlices:
        return IndexedSlices(-self.values, self.indices, self.dense_shape)

    def __str__(self) -> str:
        dense_shape = "" if self.dense_shape is None else f", dense_shape={self.dense_shape}"
        return f"IndexedSlices(indices={self.indices}, values={self.values}{dense_shape})"


class IndexedSlicesValue(NamedTuple):
    """What fetching an IndexedSlices gives."""

    values: Any
    indices: Any
    dense_shape: Any
