"""Traces the Python functions that datasets apply, each into a graph of its own."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

from graphjit.graph import SCALAR, DType, Graph, GraphKeys, Tensor, convert_to_tensor
from graphjit.graph.operation import user_frame
from graphjit.library.data import structure
from graphjit.library.data.nest import flatten, flatten_like
from graphjit.library.data.structure import Container, HasElements, TensorStructure
from graphjit.ops.data.functions import Function, FunctionGraph

# Checks what a function has returned. It gives a structure, and the function's outputs.
Finish = Callable[[Any], tuple[Any, Any]]


class Traced(NamedTuple):
    function: Function
    captured: list[Tensor]
    specs: Any


def _table_count(graph: Graph) -> int:
    return len(graph.get_collection(GraphKeys.TABLE_INITIALIZERS))


def _warn_of_surprises(graph: FunctionGraph, name: str, tables_before: int) -> None:
    if _table_count(graph.outer) > tables_before:
        message = (
            f"Creating resources inside a function passed to Dataset.{name}() is not supported. Each tracing of the"
            " function makes another table, so make it outside."
        )
        warnings.warn_explicit(message, UserWarning, *user_frame()[:2])
    if graph.seed and graph.seed == graph.outer.seed and graph.has_counted_seeds:
        message = (
            f"The random ops of the function passed to Dataset.{name}() take the graph's seed, so every new"
            " iterator repeats them. Explicitly set the seed in the function if this is not the intended behavior."
        )
        warnings.warn_explicit(message, UserWarning, *user_frame()[:2])


def trace(func: Any, name: str, specs: Any, outer: Graph, finish: Finish) -> Traced:
    """`specs` is the structure of the argument. The items of a plain tuple are the arguments."""
    if not callable(func):
        raise TypeError(f"Dataset.{name} needs a function, not {type(func).__name__}")
    graph, flat = FunctionGraph(outer, f"Dataset_{name}"), structure.attrs_of(specs)
    tables = _table_count(outer)
    with graph.as_default():
        pairs = enumerate(zip(flat["output_types"], flat["output_shapes"]))
        parameters = [graph.parameter(dtype, shape, f"args_{number}") for number, (dtype, shape) in pairs]
        element = structure.element_of(specs, parameters)
        specs, outputs = finish(func(*element) if type(element) is tuple else func(element))
        outputs = graph.capture(outputs) if isinstance(outputs, Tensor) else list(map(graph.capture, outputs))
    _warn_of_surprises(graph, name, tables)
    return Traced(Function(graph.name, [*parameters, *graph.captures.values()], outputs), list(graph.captures), specs)


def as_element(result: Any) -> tuple[Any, list[Tensor]]:
    result = tuple(result) if isinstance(result, list) else result
    try:
        specs, leaves = structure.convert(result)
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"Unsupported return value from function passed to Dataset.map(): {result}. It must return tensors: {error}"
        ) from None
    return specs, structure.boxed(leaves)


def as_dataset(result: Any, role: str = "map_func") -> tuple[Any, Tensor]:
    if not isinstance(result, Container) or not isinstance(result, HasElements):
        raise TypeError(f"`{role}` must return a `Dataset` object, not {result!r}")
    return result._structure, result._variant_tensor


def as_scalar(dtype: DType, role: str, converts: bool = False) -> Finish:
    """For a function that gives one number or flag. With `converts`, a Python value takes on the dtype."""

    def finish(result: Any) -> tuple[None, list[Tensor]]:
        spec, leaves = structure.convert(convert_to_tensor(result, dtype) if converts else result)
        if not TensorStructure(dtype, SCALAR).is_compatible_with(spec):
            kind = "boolean scalar" if dtype.is_bool else f"single tf.{dtype.name} tensor, a scalar"
            raise ValueError(f"`{role}` must return a {kind}, not {result!r}")
        return None, leaves

    return finish


def trace_with_state(
    func: Any, name: str, state: Any, element: Any, outer: Graph, next_state: Callable[[Any], Any] = lambda x: x
) -> tuple[Traced, Any]:
    """Traces `func(state, element)` with looser shapes until the state that it gives fits. Gives that state too.

    `next_state` picks the state out of the structure that the function returns.
    """
    while True:
        traced = trace(func, name, (state, element), outer, as_element)
        given = next_state(traced.specs)
        try:
            pairs = list(zip(flatten(state), flatten_like(state, given)))
        except (TypeError, ValueError):  # TensorFlow only pairs the leaves off
            pairs = list(zip(flatten(state), flatten(given)))
        if len(flatten(state)) != len(flatten(given)) or not all(a.is_like(b) for a, b in pairs):
            what = "types" if all(type(a) is type(b) for a, b in pairs) else "classes"
            raise TypeError(
                f"The element {what} for the new state must match the initial state. Expected {state}; got {given}."
            )
        looser = structure.covering(state, given)
        if flatten(looser) == flatten(state):
            return traced, state
        state = looser
