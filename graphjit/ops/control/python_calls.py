"""`py_func`: a Python function as an op. It gets copies of its inputs, and its results are copied in turn."""

from __future__ import annotations

import functools
import traceback
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import ALL, OpDef, attr, build, graph_of, register
from graphjit.util import as_bytes, detached
from graphjit.util.tokens import unique_token

# An op names its function by a token, which is random so that a graph file from elsewhere cannot name one.
# The op's graph keeps the function alive.
_FUNCTIONS: weakref.WeakValueDictionary[str, Callable[..., Any]] = weakref.WeakValueDictionary()
_KEPT = ("__python_functions",)

_ERRORS: list[tuple[Any, type[errors.OpError]]] = [
    (ValueError | TypeError, errors.InvalidArgumentError),
    (StopIteration, errors.OutOfRangeError),
    (MemoryError, errors.ResourceExhaustedError),
    (NotImplementedError, errors.UnimplementedError),
    (Exception, errors.UnknownError),
]


def call_python(function: Callable[..., Any], arrays: Sequence[np.ndarray]) -> Any:
    """Calls the user's code with copies of the arrays. What it raises becomes an OpError."""
    return _invoke(function, _copies(arrays))


def _copies(arrays: Sequence[np.ndarray]) -> list[Any]:
    return [np.array(array, order="C") if array.ndim else array[()] for array in arrays]


def _invoke(function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    try:
        return function(*arguments)
    except Exception as error:
        cls = next(ours for theirs, ours in _ERRORS if isinstance(error, theirs))
        trace = "".join(traceback.format_exception(error)).rstrip()
        raise errors.at_op(cls, None, f"{type(error).__name__}: {error}\n{trace}") from error


def _as_strings(value: Any) -> np.ndarray:
    items = np.array(value, object)
    for item in items.flat:
        if not isinstance(item, str | bytes):
            raise errors.at_op(errors.UnimplementedError, None, f"Unsupported object type {type(item).__name__}")
    # TF takes the elements of a fixed-width array at their full width.
    fixed = isinstance(value, np.ndarray) and value.dtype.kind in "SU"
    width = value.itemsize // np.dtype(value.dtype.kind + "1").itemsize if fixed else 0
    return np.array([as_bytes(item).ljust(width, b"\0") for item in items.flat], object).reshape(items.shape)


def _as_result(value: Any, dtype: np.dtype, position: int) -> np.ndarray:
    try:
        array = np.array(value, order="C")
    except ValueError:  # ragged
        array = np.array(value, object)
    if array.dtype.names is not None:
        raise errors.at_op(errors.UnimplementedError, None, f"Unsupported numpy type {array.dtype}")
    if array.dtype.kind in "OSU":
        array = _as_strings(value)
    if array.dtype.kind == dtype.kind == "f":  # NumPy 2 gives arithmetic with scalars other widths than NumPy 1 did
        array = array.astype(dtype, copy=False)
    if array.dtype != dtype:
        got, wanted = ("string" if kind.hasobject else kind.name for kind in (array.dtype, dtype))
        cause = f"result {position} of the Python function is {got}, but Tout says {wanted}"
        raise errors.at_op(errors.InvalidArgumentError, None, cause)
    return array


def _results(returned: Any, dtypes: Sequence[np.dtype]) -> list[np.ndarray]:
    values = [] if returned is None else returned if isinstance(returned, list | tuple) else [returned]
    if len(values) != len(dtypes):
        cause = f"the Python function returned {len(values)} values, but Tout has {len(dtypes)}"
        raise errors.at_op(errors.InvalidArgumentError, None, cause)
    return [_as_result(value, dtype, position) for position, (value, dtype) in enumerate(zip(values, dtypes))]


class PyFunc(OpDef):
    calls_out = True
    differentiable = False

    def __init__(self, stateful: bool) -> None:
        self.stateful = self.may_stall = stateful

    def lower(self, ctx: Lowering, inputs: list[Node]) -> list[Node]:
        function = _FUNCTIONS.get(ctx.attr("token"))
        if function is None:
            raise ctx.fail("its Python function is not in this process; a saved graph does not hold it")
        dtypes = [tensor.dtype.numpy for tensor in ctx.op.outputs]

        def call(*arrays: np.ndarray) -> list[np.ndarray]:
            arguments = _copies(arrays)  # now, since a run that is stopped may leave the call behind
            return detached.call(lambda: _results(_invoke(function, arguments), dtypes))

        # The ranks that `set_shape` promised are believed until a call shows otherwise, since TF never checks them.
        ranks, results = [x.shape.rank for x in ctx.op.outputs], [(dtype, None) for dtype in dtypes]
        return prim.host(ctx.program, call, inputs, results, self.stateful or ctx.dry, likely_ranks=ranks)


for _type in ("PyFunc", "PyFuncStateless", "EagerPyFunc"):
    register(
        PyFunc(stateful=_type != "PyFuncStateless"), _type, "input: Tin", "output: Tout",
        token=attr.String(), Tin=attr.Types(ALL), Tout=attr.Types(ALL),
    )  # fmt: skip


def py_func(func: Callable[..., Any], inp: Any, Tout: Any, stateful: bool = True, name: str | None = None) -> Any:
    """Calls `func` with the NumPy values of `inp` in each run. It must return the dtypes `Tout`.

    Floats of another width are cast.
    Gives a tensor for one dtype, a list for a list, and for an empty list the op, if it is stateful.
    The results' shapes are unknown.
    """
    token = f"pyfunc_{unique_token(32)}"
    _FUNCTIONS[token] = held = functools.partial(func)
    several = isinstance(Tout, list | tuple)
    graph, op_type = graph_of([inp]), "PyFunc" if stateful else "PyFuncStateless"
    graph.add_to_collection(_KEPT, held)
    with graph.name_scope(name or op_type) as scope:
        outputs = build(op_type, inp, token=token, Tout=Tout if several else [Tout], name=scope)
    if not outputs and stateful:
        return graph.get_operation_by_name(scope[:-1])
    return outputs if several else outputs[0]


def numpy_function(func: Callable[..., Any], inp: Any, Tout: Any, name: str | None = None) -> Any:
    """A stateful `py_func`."""
    return py_func(func, inp, Tout, name=name)
