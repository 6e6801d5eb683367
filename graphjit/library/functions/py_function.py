"""`tf.py_function`: a `py_func` whose function gets tensors that have values.

Each call builds a small graph of its own from constants. A tensor of it is computed when the function asks for its
value, and the gradient is taken in that same graph.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from graphjit.graph import (
    Graph,
    OpDef,
    Operation,
    Tensor,
    as_dtype,
    constant,
    convert_n_to_tensor,
    convert_to_tensor,
    int64,
    name_scope,
    to_array,
)
from graphjit.library.autodiff.derivatives import gradients
from graphjit.ops import array, control
from graphjit.runtime.session.sessions import Session

_MOST_KEPT = 4096  # calls whose gradients have yet to be asked for


class _ValuedTensor(Tensor):
    def numpy(self) -> Any:
        return self.graph.value_of(self)  # type: ignore[attr-defined]

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.array(self.numpy(), dtype)

    def __bool__(self) -> bool:  # type: ignore[override]
        return bool(self.numpy())

    def __int__(self) -> int:
        return int(self.numpy())

    def __float__(self) -> float:
        return float(self.numpy())

    def __index__(self) -> int:
        return self.numpy().__index__()

    def __len__(self) -> int:
        return len(self.numpy())

    def __iter__(self) -> Iterator[Tensor]:  # type: ignore[override]
        return map(constant, self.numpy())


class _CallGraph(Graph):
    def __init__(self) -> None:
        super().__init__()
        self._drawn: dict[Tensor, Any] = {}

    def add_op(self, definition: OpDef, name: str, inputs: Sequence[Tensor], attrs: dict[str, Any]) -> Operation:
        if definition.writes_state or (definition.stateful and self.scopes.control_flow_context and "seed2" in attrs):
            raise NotImplementedError(f"graphjit cannot run a {definition.name} op here, inside tf.py_function")
        op = super().add_op(definition, name, inputs, attrs)
        for tensor in op.outputs:
            tensor.__class__ = _ValuedTensor
        has_effect = definition.calls_out or (definition.stateful and ("seed2" in attrs or not op.outputs))
        if has_effect and op.control_flow_context is None:  # it runs now, and once
            self._drawn.update(zip(op.outputs, self._run([op, *op.outputs])[1:]))
        return op

    def _run(self, fetches: list[Any]) -> list[Any]:
        session = Session(graph=self)
        try:
            return session.run(fetches, self._drawn)
        finally:
            session.close()
            self.just_ran = False

    def value_of(self, tensor: Tensor) -> Any:
        return tensor.op.attrs["value"].copy()[()] if tensor.op.type == "Const" else self._run([tensor])[0]


class _Calls:
    """The calls of one op's function. They are kept once a gradient of the op has been built."""

    def __init__(self, function: Callable[..., Any], dtypes: Sequence[Any]) -> None:
        self.function, self.dtypes, self.are_kept = function, dtypes, False
        self._kept: dict[int, tuple[list[Tensor], list[Tensor]]] = {}
        self._numbers = itertools.count()

    def forward(self, *arrays: Any) -> list[Any]:
        with _CallGraph().as_default():
            inputs: list[Any] = [constant(x) for x in arrays]
            returned = self.function(*inputs)
            values = list(returned) if isinstance(returned, list | tuple) else [returned]
            if not self.dtypes and returned is None:
                values = []
            if len(values) != len(self.dtypes):
                raise ValueError(f"the function returned {len(values)} values, but Tout has {len(self.dtypes)}")
            outputs: list[Any] = [_as_result(value, dtype) for value, dtype in zip(values, self.dtypes)]
        number = next(self._numbers)
        if self.are_kept:
            self._kept[number] = inputs, outputs
            self._kept.pop(number - _MOST_KEPT, None)
        return [*(np.asarray(y.numpy(), y.dtype.numpy) for y in outputs), np.int64(number)]

    def backward(self, number: Any, *grads: Any) -> list[Any]:
        inputs, outputs = self._kept[int(number)]
        xs, ys = ([x for x in side if x.dtype.is_floating] for side in (inputs, outputs))
        with xs[0].graph.as_default():
            found: list[Any] = [
                convert_to_tensor(x) for x in gradients(ys, xs, list(grads), unconnected_gradients="zero")
            ]
        return [x.numpy() for x in found]


def _as_result(value: Any, dtype: Any) -> Tensor:
    return convert_to_tensor(value, dtype) if isinstance(value, Tensor) else constant(to_array(value, dtype))


def py_function(func: Callable[..., Any], inp: Sequence[Any], Tout: Any, name: str | None = None) -> Any:
    """Calls `func` in each run, with tensors that have a `numpy()` method. Gradients pass through the ops that it uses.

    The function cannot use variables or other tensors from outside.
    """
    several = isinstance(Tout, list | tuple)
    calls = _Calls(func, [as_dtype(dtype) for dtype in (Tout if several else [Tout])])

    def gradient(op: Operation, *grads: Any) -> list[Any]:
        calls.are_kept = True
        floats = [convert_to_tensor(grad) for y, grad in zip(op.outputs, grads) if y.dtype.is_floating]
        wanted = [x.dtype.base_dtype for x in op.inputs if x.dtype.is_floating]
        found = iter(control.py_func(calls.backward, [op.outputs[-1], *floats], wanted))
        return [array.reshape(next(found), array.shape(x)) if x.dtype.is_floating else None for x in op.inputs]

    with name_scope(name, "EagerPyFunc", list(inp)) as scope:
        *outputs, number = control.py_func(calls.forward, convert_n_to_tensor(inp), [*calls.dtypes, int64], name=scope)
    number.op.custom_gradient = gradient
    return (outputs if several else outputs[0]) if outputs else number.op
