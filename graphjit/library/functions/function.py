"""`tf.function` for programs that build graphs: each call adds the function's ops to the default graph.

What it adds to a plain call is order. The function's updates, checks and prints all run, in the order in which it made
them, before any of its results is ready.
"""

from __future__ import annotations

import functools
import inspect
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphjit.graph import SCALAR, Graph, GraphKeys, Operation, Tensor, build, constant, convert_to_tensor, name_scope
from graphjit.graph.graph import get_default_graph
from graphjit.library.control_flow import structures
from graphjit.library.control_flow.contexts import Branch, Context, Loop, LoopVariable, encloses, inside
from graphjit.library.graph_files.importer import has_effect
from graphjit.ops import array, control
from graphjit.util import nest

_READS = ("ReadVariableOp", "ResourceGather", "ResourceGatherNd")


def _ops_to_order(graph: Graph, since: int) -> list[Operation]:
    """The new ops that have effects, with the reads among them. Those that set up a new variable or table stay out."""
    base, new = graph.scopes.control_flow_context, graph.get_operations()[since:]
    variables = tuple(f"{op.name}/" for op in new if op.type in ("VariableV2", "VarHandleOp"))
    initializers = set(graph.get_collection(GraphKeys.TABLE_INITIALIZERS))
    own = [op for op in new if op not in initializers and not op.name.startswith(variables)]
    ops = [op for op in own if encloses(base, op.control_flow_context) and (has_effect(op) or op.type in _READS)]
    return ops if any(map(has_effect, ops)) else []


def _signal(graph: Graph, context: Context | None, after: Sequence[Operation]) -> Tensor:
    with inside(graph, context), graph.control_dependencies(after):
        return constant(True, name="done")


def _chain(ops: Sequence[Operation], context: Context | None, last: list[Operation]) -> list[Operation]:
    """Makes each op wait for the one before it, and the first for `last`. Gives what ends them all in `context`."""

    def part_of(op: Operation) -> Context | None:
        inner = op.control_flow_context
        while inner is not context and inner.outer is not context:
            inner = inner.outer
        return inner

    for part, group in itertools.groupby(ops, part_of):
        members = list(group)
        graph = members[0].graph
        if part is context:
            for op in members:
                op._add_control_inputs(last)
                last = [op]
        elif isinstance(part, Branch):
            sides = _signal(graph, part, _chain(members, part, last)), _signal(graph, part.opposite, last)
            last = [part.join(*sides).op]
        elif isinstance(part, Loop) and part.predicate is not None:
            turn = LoopVariable.start(part, _signal(graph, context, last), SCALAR)
            count = sum(op._id < part.predicate.op._id for op in members)  # these are in the condition
            tested = _chain(members[:count], part, [turn.merged.op])
            part.predicate.op._add_control_inputs(tested if count else ())
            last = [turn.close(_signal(graph, part, _chain(members[count:], part, [turn.open().op]))).op]
    return last


def _fitted(value: Any, spec: Any) -> Tensor:
    tensor = convert_to_tensor(value, spec.dtype)
    if not tensor.shape.is_compatible_with(spec.shape):
        raise ValueError(f"Python inputs incompatible with input_signature: {tensor!r} does not fit {spec!r}")
    # The function's code sees the shape of its signature, whatever the caller knows.
    is_same = tensor.shape.sizes == spec.shape.sizes
    return tensor if is_same else build("PlaceholderWithDefault", tensor, shape=spec.shape)


def _as_argument(value: Any) -> Any:
    def converted(leaf: Any) -> Any:
        return constant(leaf) if isinstance(leaf, np.ndarray) else leaf

    has_arrays = any(isinstance(leaf, np.ndarray) for leaf in nest.flatten(value))
    return nest.map_structure(converted, value) if has_arrays else value


def function(
    func: Callable[..., Any] | None = None,
    input_signature: Sequence[Any] | None = None,
    autograph: bool = True,
    experimental_autograph_options: Any = None,
    experimental_relax_shapes: bool = False,
) -> Any:
    """Decorates a function that builds ops. A call gives its results as tensors, or an op if it returns nothing.

    The Python code runs at every call, and is not converted: a branch or a loop on a tensor needs `cond` or
    `while_loop`.
    """
    if func is None:
        return functools.partial(function, input_signature=input_signature)

    @functools.wraps(func)
    def call(*args: Any, **kwargs: Any) -> Any:
        with name_scope(None, "PartitionedCall", args):
            if input_signature is not None:
                bound = inspect.signature(func).bind(*args, **kwargs)
                bound.apply_defaults()
                first = int("self" in bound.arguments)
                stop = first + len(input_signature)
                given = nest.map_structure_up_to(
                    list(input_signature), _fitted, list(bound.args[first:stop]), list(input_signature)
                )
                args, kwargs = (*bound.args[:first], *given, *bound.args[stop:]), bound.kwargs
            graph = get_default_graph()
            since = graph.version
            returned = func(*map(_as_argument, args), **{key: _as_argument(value) for key, value in kwargs.items()})
            leaves = [
                x if isinstance(x, Operation | None) else convert_to_tensor(x) for x in structures.flatten(returned)
            ]
            done = _chain(_ops_to_order(graph, since), graph.scopes.control_flow_context, [])
            with graph.control_dependencies([*done, *(x for x in leaves if isinstance(x, Operation))]):
                if isinstance(returned, Operation | None):
                    return control.no_op()
                return structures.pack(returned, [array.identity(x) if isinstance(x, Tensor) else None for x in leaves])

    vars(call)["python_function"] = func
    return call
