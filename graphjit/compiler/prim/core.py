"""Makes nodes: constants, the folding of everything that follows from constants and shapes, and guards on sizes."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler.ir.dtypes import BOOL, INT32, INT64, STRING
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import (
    Attributes,
    Concat,
    Const,
    Gather,
    Guard,
    InRange,
    Let,
    Map,
    Prim,
    Reduce,
    Reshape,
    Sizes,
    View,
)
from graphjit.compiler.ir.program import Program
from graphjit.compiler.reference import functions
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Condition, Dim, Expr, Shape

_SMALL = 4096  # elements that folding may create out of fewer
_MOST_SIZES = 32  # elements of a tensor that is tracked as Dims
_MOST_TERMS = 8  # of a sum of sizes that is written out
_LARGEST_SUM = 1 << 61
_MOST_ELEMENTS = 1 << 48


@contextmanager
def predicated(program: Program, when: Dim) -> Iterator[None]:
    """Nodes made inside run only where `when` is not zero."""
    before, program.when = program.when, when
    try:
        yield
    finally:
        program.when = before


def constant(program: Program, value: Any, dtype: Any = None) -> Node:
    """A constant; the caller must not write to `value` afterwards. One repeated element is stored once."""
    with np.errstate(all="ignore"):
        array = np.asarray(value, dtype)
    if array.size > 1 and (not any(array.strides) or array.size <= _SMALL and _is_uniform(array)):
        return splat(constant(program, array[(slice(1),) * array.ndim].reshape(())), array.shape)
    identity: Any = id(array)
    if is_known_by_value(array):
        identity = tuple(array.flat) if array.dtype.hasobject else array.tobytes()
    node = program.add(Const(identity), (), array.shape, array.dtype)
    if node.value is None:
        node.value = array
    return node


def is_known_by_value(array: np.ndarray) -> bool:
    """Whether a constant that holds it has the same identity in every process."""
    return array.size <= _SMALL


def _is_uniform(array: np.ndarray) -> bool:
    raw = array.tobytes()
    return not array.dtype.hasobject and raw == raw[: array.itemsize] * array.size


def splat(scalar: Node, shape: Shape) -> Node:
    """A rank-0 node, repeated."""
    if not shape:
        return scalar
    if 0 in shape:
        return _empty(scalar.program, shape, scalar.dtype)
    _check_size(scalar.program, shape)
    return scalar.program.add(View((), ()), [scalar], shape, scalar.dtype)


def _check_size(program: Program, shape: Shape) -> None:
    if math.prod(size for size in shape if isinstance(size, int)) > _MOST_ELEMENTS:
        raise fail(program, "a tensor of shape {} is too large", shape, error=errors.ResourceExhaustedError)


def _empty(program: Program, shape: Shape, dtype: np.dtype) -> Node:
    if all(isinstance(size, int) for size in shape):
        return constant(program, np.empty(shape, dtype))
    return program.add(View((), ()), [constant(program, zero(dtype), dtype)], shape, dtype)


def zero(dtype: np.dtype) -> Any:
    return b"" if dtype.hasobject else 0


def repeated(x: Node) -> Node | None:
    """The rank-0 node that every element of `x` equals, if that is evident."""
    if x.prim is Prim.VIEW and not x.inputs[0].shape and not x.conditions:
        return x.inputs[0]
    if x.prim is Prim.CONST and x.value.size == 1:
        return constant(x.program, x.value.reshape(()))
    return None if x.shape else x


def uniform_value(x: Node) -> Any:
    """The Python value of every element of `x`, or None."""
    scalar = repeated(x)
    return scalar.value.item() if scalar is not None and scalar.prim is Prim.CONST else None


def constant_value(x: Node) -> np.ndarray | None:
    """The array, if it is known at compile time."""
    if x.prim is Prim.CONST:
        return x.value
    scalar = repeated(x)
    if scalar is not None and scalar.prim is Prim.CONST and all(isinstance(size, int) for size in x.shape):
        return np.broadcast_to(scalar.value, x.shape)  # type: ignore[arg-type]
    return None


def from_sizes(program: Program, sizes: Dim | Sequence[Any] | np.ndarray, dtype: Any) -> Node:
    """An integer tensor of Dims: one, a list, or nested lists."""
    array = np.array(sizes, object)
    elements = tuple(size if isinstance(size, Expr) else int(size) for size in array.flat)
    if all(isinstance(size, int) for size in elements):
        return constant(program, np.array(elements, np.int64).astype(dtype).reshape(array.shape))
    return program.add(Sizes(elements), (), array.shape, np.dtype(dtype))


def known_sizes(x: Node) -> np.ndarray | None:
    """A small integer tensor as an object array of Dims, if it follows from constants and shapes."""
    if x.dtype.kind not in "iu" or not all(isinstance(size, int) for size in x.shape):
        return None
    if x.prim is Prim.SIZES:
        return np.array(x.elements, object).reshape(x.shape)  # type: ignore[arg-type]
    if math.prod(x.shape) > _MOST_SIZES:
        return None
    if x.prim is Prim.CONST:
        return x.value.astype(object)
    scalar = repeated(x)
    if scalar is None or scalar.prim not in (Prim.CONST, Prim.SIZES):
        return None
    return np.broadcast_to(known_sizes(scalar), x.shape)  # type: ignore[arg-type]


def _divide_sizes(a: Dim, b: Dim) -> Dim | None:
    if isinstance(b, int) and b > 0 and symbolic.nonnegative(a):
        return a // b
    return symbolic.exact_quotient(a, b)  # the op's own check sees to a divisor of zero


def _size_remainder(a: Dim, b: Dim) -> Dim | None:
    quotient = _divide_sizes(a, b)
    return None if quotient is None else a - quotient * b


def _provable(truth: bool | Condition) -> bool | None:
    return truth if isinstance(truth, bool) else None


_SIZE_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "add": lambda a, b: a + b, "sub": lambda a, b: a - b, "mul": lambda a, b: a * b, "neg": lambda a: -a,
    "max": symbolic.maximum, "min": symbolic.minimum, "cast": lambda a: a,
    "div": _divide_sizes, "floordiv": _divide_sizes, "rem": _size_remainder, "floormod": _size_remainder,
    "lt": lambda a, b: _provable(a < b), "le": lambda a, b: _provable(a <= b),
    "eq": lambda a, b: _provable(symbolic.equal(a, b)),
    "ne": lambda a, b: None if (same := _provable(symbolic.equal(a, b))) is None else not same,
}  # fmt: skip


def _without_wrapping(program: Program, name: str, given: np.dtype, dtype: np.dtype, *operands: Dim | None) -> Any:
    """The function's value on Dims, or None if that would not fit `dtype` in this run. A kernel then makes it wrap."""
    value = None if None in operands else _SIZE_FUNCTIONS[name](*operands)
    if value is None or dtype == BOOL or name in ("max", "min") or name == "cast" and np.can_cast(given, dtype):
        return value
    limits = np.iinfo(dtype)
    if isinstance(value, int):
        return value if limits.min <= value <= limits.max else None
    terms = [math.prod([factor, *[hint(program, x.expr) or 1 for x in atoms]]) for atoms, factor in value.terms.items()]
    if sum(map(abs, terms)) > _LARGEST_SUM:  # a plan works the value out term by term, in 64 bits
        return None
    most = min(limits.max, _LARGEST_SUM)
    fitting: list[Any] = [0, *operands] if given == dtype else [0]
    margins = []
    if not any(symbolic.nonnegative(x - value) for x in fitting):
        margins.append(most - value)
    if not any(symbolic.nonnegative(value - x) or symbolic.nonnegative(value + x) for x in fitting):
        margins.append(value + most)
    # A guard on the sizes of inputs is tested once, before the step, and so holds up no fusion.
    early = symbolic.leaves(value) <= program.input_symbols
    owner = program.root if early else program
    with predicated(owner, 1 if early else owner.when):
        return value if all(assume(owner, InRange(margin, ">=")) for margin in margins) else None


def _fold_sizes(attrs: Attributes, inputs: Sequence[Node], shape: Shape, dtype: np.dtype) -> Node | None:
    """Keeps arithmetic on shapes symbolic, so that it costs no kernel and later reshapes stay transparent."""
    program, selects = inputs[0].program, isinstance(attrs, Map) and attrs.function == "select"
    if isinstance(attrs, Gather) or selects:
        position = int(not selects)
        arguments = [constant_value(x) if k == position else known_sizes(x) for k, x in enumerate(inputs)]
    else:
        arguments = [known_sizes(x) for x in inputs]
    arrays = [x for x in arguments if x is not None]
    if len(arrays) < len(inputs):
        return None
    if isinstance(attrs, Reshape | View | Concat | Gather) or selects:
        result = functions.compute(attrs, arrays, shape, STRING, {})
        result = np.array([0 if isinstance(size, bytes) else size for size in result.flat], object)
    elif isinstance(attrs, Map) and attrs.function in _SIZE_FUNCTIONS and (dtype != BOOL or attrs.function != "cast"):
        exact = functools.partial(_without_wrapping, program, attrs.function, inputs[0].dtype, dtype)
        result = np.array([exact(*row) for row in zip(*[x.flat for x in arrays])], object)
    elif isinstance(attrs, Reduce) and attrs.combiner in _SIZE_FUNCTIONS:
        combine = np.frompyfunc(functools.partial(_without_wrapping, program, attrs.combiner, dtype, dtype), 2, 1)
        result = arrays[0]
        for axis in attrs.axes:
            result = combine.reduce(result, axis, keepdims=True)
    else:
        return None
    if any(size is None for size in result.flat):
        return None
    return from_sizes(program, result.reshape(shape), dtype)  # type: ignore[arg-type]


def make(attrs: Attributes, inputs: Sequence[Node], shape: Shape, dtype: np.dtype) -> Node:
    """A pure node, or what it folds to."""
    program = inputs[0].program
    if 0 in shape:
        return _empty(program, shape, dtype)
    _check_size(program, shape)
    count = symbolic.product(shape)
    if isinstance(count, int) and not (isinstance(attrs, View) and _mentions_symbols(attrs.indices + attrs.conditions)):
        known = _constant_or_index_value if isinstance(attrs, Map) else constant_value
        values = [value for x in inputs if (value := known(x)) is not None]
        if len(values) == len(inputs):
            stored = sum(x.value.size if x.prim is Prim.CONST else 1 for x in inputs)
            if max(count, *[value.size for value in values]) <= max(stored, _SMALL):
                with np.errstate(all="ignore"):
                    return constant(program, functions.compute(attrs, values, shape, dtype, {}))
        elif count <= _MOST_SIZES and dtype in (INT32, INT64, BOOL):
            folded = _fold_sizes(attrs, inputs, shape, dtype)
            if folded is not None:
                return folded
    return program.add(attrs, inputs, shape, dtype)


def _constant_or_index_value(x: Node) -> np.ndarray | None:
    """A kernel gets an index for nothing, so only arithmetic on a small one is worth a table."""
    source = x.inputs[0] if x.prim is Prim.RESHAPE else x
    if source.prim is not Prim.INDEX:
        return constant_value(x)
    if not isinstance(source.size, int) or source.size > _SMALL or _mentions_symbols([source.element]):
        return None
    indices = functions.compute(source.attrs, (), source.shape, x.dtype, {})
    return indices.reshape(x.shape)  # type: ignore[arg-type]


def _mentions_symbols(dims: Sequence[Dim]) -> bool:
    return any(isinstance(leaf, symbolic.Symbol) for dim in dims for leaf in symbolic.leaves(dim))


def hint(program: Program, size: Dim) -> int | None:
    """What `size` is in the run at hand, if that is known yet. Only guarded decisions and messages may use it."""
    values = {leaf: program.hints.sizes.get(leaf) for leaf in symbolic.leaves(size)}
    return None if None in values.values() else symbolic.evaluate(size, values)  # type: ignore[arg-type]


def named_size(program: Program, value: Dim, nonnegative: bool) -> Dim:
    """A new symbol for a formula that would otherwise grow with the graph, and make all that uses it grow too."""
    (symbol,) = program.add(Let(value), (), (), BOOL, [program.new_symbol(nonnegative)]).binds
    if (number := hint(program, value)) is not None:
        program.hints.sizes[symbol] = number
    return symbol.expr


def running_totals(program: Program, sizes: Sequence[Dim]) -> list[Dim]:
    """Where each of these pieces starts when they are laid end to end, and then where the last one ends."""
    totals: list[Dim] = [0]
    for size in sizes:
        total = totals[-1] + size
        long = isinstance(total, Expr) and len(total.terms) > _MOST_TERMS
        totals.append(named_size(program, total, symbolic.nonnegative(total)) if long else total)
    return totals


def _show(program: Program, value: Any) -> str:
    if isinstance(value, (tuple, list)):
        return "[" + ", ".join(_show(program, item) for item in value) + "]"
    if isinstance(value, Expr):
        return "?" if (number := hint(program, value)) is None else str(number)
    return str(value)


def fail(program: Program, cause: str, *values: Any, error: type[Exception] = errors.InvalidArgumentError) -> Exception:
    """The error for the op being lowered. Each `{}` of `cause` takes a value; Dims and shapes appear as numbers."""
    text = cause.format(*[_show(program, value) for value in values]) if values else cause
    return errors.at_op(error, program.origin, text)


def assume(program: Program, condition: bool | Condition) -> bool:
    """True, with a guard, if the condition holds in the run at hand or cannot be told yet. False promises nothing."""
    if not isinstance(condition, Condition):
        return bool(condition)
    value = hint(program, condition.expr)
    if value is None:  # unknown sizes may cancel, and a false equality among the rest must not be recorded
        value = hint(program, symbolic.substitute(condition.expr, program.root.equalities))
    if value is not None and not {">=": value >= 0, "==": value == 0, "!=": value != 0}[condition.relation]:
        return False
    program.add(Guard(condition), (), (), BOOL)
    if condition.relation == "==":
        _record_equality(program.root, condition.expr)
    return True


def _record_equality(program: Program, difference: Dim) -> None:
    """Notes that one input dimension follows from the others, so that the next lowering names each size once."""
    difference = symbolic.substitute(difference, program.equalities)
    symbols = symbolic.leaves(difference)
    if not symbols <= program.input_symbols:
        return
    for symbol in sorted(symbols, reverse=True):
        factor = symbolic.stride(difference, symbol)
        value = symbolic.exact_quotient(factor * symbol.expr - difference, factor) if isinstance(factor, int) else None
        if value is not None and symbolic.nonnegative(value):
            program.equalities = {k: symbolic.substitute(v, {symbol: value}) for k, v in program.equalities.items()}
            program.equalities[symbol] = value
            return


def holds(program: Program, condition: bool | Condition) -> bool:
    """Decides a question about sizes; a run with the other answer gets another plan. Ask the likely way round."""
    if assume(program, condition):
        return True
    if isinstance(condition, Condition):
        assume(program, condition.negated())
    return False


def require(program: Program, condition: bool | Condition, cause: str, *values: Any) -> None:
    """Raises InvalidArgumentError, as `fail` words it, in any run where the condition is false.

    Call it before making the nodes that rely on it.
    """
    if not assume(program, condition):
        raise fail(program, cause, *values)
