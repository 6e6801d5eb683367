"""Calls of functions and their gradients, and the op that hands on the results of what stands for a node."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

from graphjit.formats.functions import Call, library_of
from graphjit.graph import (
    Graph,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    convert_to_tensor,
    get_default_graph,
    registry,
    resource,
    variant,
)
from graphjit.library.autodiff.backprop import backpropagate
from graphjit.library.autodiff.paths import carries_gradient
from graphjit.library.graph_files.rewrites import Built, Function
from graphjit.ops import array, state


class _EndOfCall(OpDef):
    """Hands on a call's results. A file has it as a plain IdentityN, without the arguments."""

    def shape(self, op: Operation) -> list[TensorShape]:
        return [x.shape for x in op.inputs[: len(op.outputs)]]

    def lower(self, ctx: Any, results: list[Any], arguments: list[Any]) -> list[Any]:
        return results


_END_OF_CALL = registry.declare(
    _EndOfCall(), "IdentityN", "input: T, arguments: _Tin", "output: T", T=attr.Types(), _Tin=attr.Types()
)


def _is_handle(tensor: Tensor) -> bool:
    return tensor.dtype is resource or tensor.dtype is variant


def publish(built: Built, after: Sequence[Operation] = (), arguments: Sequence[Tensor] = ()) -> tuple[Operation, Built]:
    """Adds the op that has the open scope's name, and gives the tensors that other ops should take.

    With `arguments`, the op has those as further inputs, so that a gradient can go straight to them.
    """
    graph, tensors = get_default_graph(), built.tensors
    name = f"{graph.get_name_scope()}/"
    with graph.control_dependencies([*built.effects, *after]):
        if arguments:
            dtypes = [tuple(x.dtype.base_dtype for x in side) for side in (tensors, arguments)]
            op = graph.add_op(_END_OF_CALL, name[:-1], [*tensors, *arguments], dict(zip(("T", "_Tin"), dtypes)))
        elif len(tensors) == 1:
            op = build("Identity", tensors[0], name=name).op
        else:
            op = build("IdentityN", tensors, name=name)[0].op if tensors else build("NoOp", name=name)
    outputs = list(op.outputs)
    for position, tensor in enumerate(tensors):
        if op.type == "IdentityN" and _is_handle(tensor):  # a handle can be traced to its source only through Identity
            with graph.control_dependencies([op]):
                outputs[position] = build("Identity", tensor, name="handle")
    return op, built._replace(tensors=outputs)


def results_of(function: Function, inputs: Sequence[Tensor], scope: str) -> Built:
    """The results of a branch or of a loop's body. Its effects come before them, and gradients go through its ops."""
    graph = get_default_graph()
    with graph.name_scope(scope):
        results, effects, _, _ = function.inline(inputs)
        with graph.control_dependencies(effects):
            return Built([build("Identity", x, name="result") for x in results] if effects else results, effects)


def call(function: Function, inputs: Sequence[Tensor]) -> tuple[Operation, Built]:
    """Inlines a call by name under the open name scope. As in TensorFlow, its gradient computes the function again."""
    stored, library = function.function, library_of(get_default_graph())
    results, effects, arguments, start = function.inline(inputs)
    is_kept = not any(map(_is_handle, results)) and library.add(stored.library)
    has_gradient = results and arguments and (is_kept or stored.gradient or stored.python_gradient)
    groups = {argument.name: 1 for argument in stored.definition.signature.output_arg}
    op, built = publish(Built(results, effects, groups), [start], arguments if has_gradient else ())
    if has_gradient:
        op.custom_gradient = functools.partial(_gradient, function)
    if is_kept:
        library.calls[op] = Call(stored, arguments, start)
    return op, built


@dataclasses.dataclass
class CallView:
    """What a `python_grad_func` sees as the op of a call."""

    name: str
    type: str
    graph: Graph
    inputs: Sequence[Tensor]
    outputs: Sequence[Tensor]


def _gradient(function: Function, op: Operation, *grads: Any) -> list[Any]:
    count, outputs, stored = len(op.outputs), op.outputs, function.function
    # With the call's own inputs in place of their copies, no op of the gradient refers to one inside the call.
    inputs = [x.op.inputs[0] for x in op.inputs[count:]]
    if stored.python_gradient is not None:
        view = CallView(op.name, stored.name, op.graph, inputs, outputs)
        found = stored.python_gradient(view, *grads)
        return [None] * count + (list(found) if isinstance(found, list | tuple) else [found])
    dense = [array.zeros_like(y) if grad is None else convert_to_tensor(grad) for y, grad in zip(outputs, grads)]
    found = symbolic_gradient(function.anew(), inputs, dense)
    return [None] * count + [grad if carries_gradient(x) else None for x, grad in zip(inputs, found)]


def _zeros_for(x: Tensor) -> Tensor:
    if x.dtype is not resource:
        return array.zeros_like(x)
    source = state.handle_op(x)
    return array.zeros(state.variable_shape(x), source.attrs["dtype"]) if source else array.zeros([])


def symbolic_gradient(function: Function, inputs: Sequence[Tensor], grads: Sequence[Tensor]) -> list[Tensor]:
    """A dense gradient for each input of a function, given one for each of its results."""
    graph = get_default_graph()
    if (stated := function.gradient()) is not None:
        with graph.name_scope(stated.function.name):
            found = call(stated, [*inputs, *grads])[1].tensors
        if len(found) != len(inputs):
            raise ValueError(f"'{stated.function.name}' gives {len(found)} gradients for {len(inputs)} inputs")
        return found
    with graph.name_scope("forward"):
        inlined = function.inline(inputs)
    if len(grads) != len(inlined.results):
        raise ValueError(f"There are {len(grads)} gradients for the {len(inlined.results)} results of the function")
    pairs = [(y, array.identity(grad)) for y, grad in zip(inlined.results, grads) if carries_gradient(y)]
    # Copies keep the walk from stopping at a result that is itself an argument.
    terms = backpropagate([array.identity(y) for y, _ in pairs], [grad for _, grad in pairs], inlined.arguments)
    return [_zeros_for(x) if term is None else convert_to_tensor(term) for x, term in zip(inlined.arguments, terms)]
