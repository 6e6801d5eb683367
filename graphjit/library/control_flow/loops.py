"""`tf.while_loop`. The condition and the body are each called once, to build their ops."""

from __future__ import annotations

from typing import Any

from graphjit.graph import (
    SCALAR,
    IndexedSlices,
    Operation,
    Tensor,
    TensorShape,
    as_shape,
    constant,
    convert_to_tensor,
    get_default_graph,
    name_scope,
)
from graphjit.library.control_flow import loop_refs, structures
from graphjit.library.control_flow.contexts import Loop, LoopVariable, inside
from graphjit.library.control_flow.tensor_array import TensorArray
from graphjit.ops import math
from graphjit.util import nest


def _fits(shape: TensorShape, invariant: TensorShape) -> bool:
    """Whether `shape` says all that `invariant` does."""
    return shape.most_specific_compatible_shape(invariant).sizes == invariant.sizes


def _component_shapes(value: Any, given: Any) -> list[TensorShape]:
    """The invariant of each tensor in one loop variable, from the one given for the whole, if any."""
    if isinstance(value, TensorArray):
        return [value.flow.shape]
    if isinstance(value, Tensor):
        return [value.shape if given is None else as_shape(given)]
    if isinstance(value, IndexedSlices):
        shape = value.values.shape if given is None else as_shape(given)
        return [shape, shape[:1]] + ([] if value.dense_shape is None else [value.dense_shape.shape])
    # A SparseTensor's invariant is the shape of its dense_shape. The number of its values is always free.
    rank = (value.dense_shape.shape if given is None else as_shape(given))[0]
    return [TensorShape([None, rank]), TensorShape([None]), TensorShape([rank])]


def _invariants(loop_vars: Any, shape_invariants: Any) -> list[TensorShape]:
    values = nest.flatten(loop_vars)
    given = [None] * len(values)
    if shape_invariants is not None:
        given = nest.flatten_up_to(loop_vars, shape_invariants, check_types=False)
    shapes = [shape for pair in zip(values, given) for shape in _component_shapes(*pair)]
    for tensor, shape in zip(structures.flatten(loop_vars), shapes):
        if not _fits(tensor.shape, shape):
            raise ValueError(
                f"{tensor.name} has shape {tensor.shape}, which is not compatible with its invariant {shape}"
            )
    return shapes


def _next_value(value: Any, initial: Tensor, invariant: TensorShape) -> Tensor:
    if isinstance(value, Operation):
        raise TypeError(f"The body must return a value for {initial.name}, not the op {value.name}")
    result = convert_to_tensor(value, preferred_dtype=initial.dtype.base_dtype, as_ref=initial.dtype.is_ref)
    if result.dtype.base_dtype is not initial.dtype.base_dtype:
        raise ValueError(
            f"{initial.name} enters the loop as {initial.dtype.name}, but the body returns {result.dtype.name} for it"
        )
    if not _fits(result.shape, invariant):
        raise ValueError(
            f"Input tensor '{initial.name}' enters the loop with shape {invariant}, but has shape {result.shape} after"
            " one iteration. Pass `shape_invariants` if its shape is to vary, or else use `set_shape` in the body"
        )
    return result


def _iteration_limit(maximum_iterations: Any) -> Tensor:
    limit = convert_to_tensor(maximum_iterations, name="maximum_iterations")
    if limit.shape.rank != 0:
        raise ValueError(f"maximum_iterations must be a scalar, but has shape {limit.shape}")
    return limit


def while_loop(
    cond: Any,
    body: Any,
    loop_vars: Any,
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
    maximum_iterations: Any = None,
    return_same_structure: bool = False,
) -> Any:
    """Repeats `loop_vars = body(*loop_vars)` while `cond(*loop_vars)`, and gives the last values.

    They are nested as `body` returns them, but a lone tensor comes by itself unless `return_same_structure`.
    """
    structures.check_callable(cond=cond, body=body)
    if not nest.is_nested(loop_vars):
        raise TypeError(f"loop_vars must be a list or a tuple, not {loop_vars!r}")
    if not loop_vars:
        raise ValueError("No loop variables provided")
    if not isinstance(parallel_iterations, int) or parallel_iterations < 1:
        raise TypeError(f"parallel_iterations must be a positive integer, not {parallel_iterations!r}")
    with name_scope(name, "while", structures.flatten(loop_vars)):
        graph = get_default_graph()
        limit = None if maximum_iterations is None else _iteration_limit(maximum_iterations)
        counters = [] if limit is None else [constant(0, limit.dtype.base_dtype, name="iteration_counter")]
        loop_vars = structures.pack(loop_vars, [convert_to_tensor(leaf) for leaf in structures.flatten(loop_vars)])
        initial = counters + structures.flatten(loop_vars)
        shapes = [SCALAR] * len(counters) + _invariants(loop_vars, shape_invariants)
        loop = Loop(graph, graph.scopes.control_flow_context, graph.unique_name("while_context"), parallel_iterations)
        variables = [LoopVariable.start(loop, *pair) for pair in zip(initial, shapes)]
        own = slice(len(counters), None)
        # The open control dependencies are on the Enter ops, which all else waits for.
        with inside(graph, loop):
            merged = [variable.merged for variable in variables]
            below = None if limit is None else merged[0] < limit
            tested = loop_refs.with_refs(initial, merged)
            holds = convert_to_tensor(cond(*structures.pack(loop_vars, tested[own])))
            loop.set_condition(holds if below is None else math.logical_and(below, holds), back_prop)
            values = [variable.open() for variable in variables]
            counted = [value + 1 for value in values[: len(counters)]]
            given = loop_refs.with_refs(initial, values)
            arguments = list(structures.pack(loop_vars, given[own]))
            returned = body(*arguments)
            result = returned if nest.is_nested(returned) else [returned]
            if counters and len(arguments) == 1 and nest.is_nested(arguments[0]):
                result = [returned]
            structures.check_alike(
                arguments, list(result), "The body must return the same number of elements as loop_vars"
            )
            following = [_next_value(*each) for each in zip(counted + structures.flatten(result), initial, shapes)]
        exits = [variable.close(value) for variable, value in zip(variables, following)]
        for k, first in enumerate(initial):
            if loop_refs.settle(first, following[k], [(tested[k], merged[k]), (given[k], values[k])]):
                (exits[k],) = loop_refs.with_refs([first], [exits[k]])
        finals = exits[own]
        packed = structures.pack(result, finals)
    is_lone = len(arguments) == 1 if counters else len(finals) == 1 and not return_same_structure
    return packed[0] if is_lone else packed
