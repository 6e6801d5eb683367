"""The backward walk: from gradients of some tensors to gradients of the tensors that they were computed from.

It takes tensors, not variables, and builds in the current graph and scope, so the gradient of an op with a nested
body can call it on that body. Each op is visited once, after all its consumers, and nothing recurses.
"""

from __future__ import annotations

import collections
import contextlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from graphjit import errors
from graphjit.autodiff import sparse
from graphjit.autodiff.paths import ops_between, producers
from graphjit.autodiff.sparse import Gradient
from graphjit.graph import (
    IndexedSlices,
    OpDef,
    Operation,
    Tensor,
    build,
    convert_to_tensor_or_indexed_slices,
    get_default_graph,
    get_gradient_function,
    resource,
)
from graphjit.ops import array, control


@dataclass(frozen=True)
class Options:
    stop_at: Collection[Operation] = ()  # no gradient flows through these
    colocate: bool = False  # a gradient goes on the device of its forward op
    gate: bool = False  # no gradient of an op is used before all of them are computed
    add_in_pairs: bool = False


def backpropagate(
    ys: Sequence[Tensor], grad_ys: Sequence[Gradient], xs: Sequence[Tensor], options: Options | None = None
) -> list[Gradient | None]:
    """The gradient for each of `xs`, given one for each of `ys`. It is None where none arrives."""
    walk = _Walk(ops_between(xs, ys), options or Options())
    for y, grad in zip(ys, grad_ys, strict=True):
        walk.terms.setdefault(y, []).append(grad)
    walk.run([y.op for y in ys])
    return [walk.total(x) for x in xs]


class _Walk:
    def __init__(self, ops: set[Operation], options: Options) -> None:
        self.ops, self.options = ops, options
        self.graph = get_default_graph()
        self.terms: dict[Tensor, list[Gradient]] = {}

    def run(self, last: Sequence[Operation]) -> None:
        # First in, first out: the order decides that of the rows in a sum of sparse gradients, which programs see.
        sources = {op: [producer for producer in producers(op) if producer in self.ops] for op in self.ops}
        waiting = collections.Counter(producer for inputs in sources.values() for producer in inputs)
        ready = collections.deque(op for op in dict.fromkeys(last) if op in self.ops and not waiting[op])
        while ready:
            op = ready.popleft()
            inputs = sources.pop(op)
            with self.graph.colocate_with(op) if self.options.colocate else contextlib.nullcontext():
                grads = [self.total(tensor) for tensor in op.outputs]
                if inputs and op not in self.options.stop_at and any(grad is not None for grad in grads):
                    self._differentiate(op, grads)
            for producer in inputs:
                waiting[producer] -= 1
                if not waiting[producer]:
                    ready.append(producer)
        if sources:
            raise errors.at_op(ValueError, max(sources, key=lambda op: op._id), "Cannot differentiate through a cycle")

    def total(self, tensor: Tensor) -> Gradient | None:
        terms = self.terms.get(tensor)
        if terms is None:
            return None
        if len(terms) > 1:
            terms[:] = [self._add(terms)]
        return terms[0]

    def _add(self, terms: list[Gradient]) -> Gradient:
        if any(isinstance(term, IndexedSlices) for term in terms):
            return sparse.join(terms)
        if not self.options.add_in_pairs:
            return build("AddN", terms)
        total = terms[0]
        for term in terms[1:]:
            total = build("AddN", [total, term])
        return total

    def _differentiate(self, op: Operation, grads: list[Gradient | None]) -> None:
        try:
            function = get_gradient_function(op)
        except LookupError as error:
            raise errors.at_op(LookupError, op, error) from None
        if function is None:
            return
        for tensor in op.outputs:
            if grads[tensor.value_index] is None and tensor.dtype.is_floating:
                grads[tensor.value_index] = zeros = array.zeros_like(tensor)
                self.terms[tensor] = [zeros]
        with self.graph.name_scope(op.name + "_grad"):
            results = _checked(op, self._call(function, op, grads))
            wanted = {k: grad for k, grad in enumerate(results) if grad is not None and op.inputs[k].op in self.ops}
            if self.options.gate and len(wanted) > 1:
                wanted = dict(zip(wanted, control.gated_tuple(list(wanted.values()))))
        for position, grad in wanted.items():
            self.terms.setdefault(op.inputs[position], []).append(grad)

    def _call(self, function: Callable[..., Any], op: Operation, grads: list[Gradient | None]) -> Any:
        definition = getattr(function, "__self__", None)
        if not isinstance(definition, OpDef):  # the user's own: it gets sparse gradients as they are
            return function(op, *grads)
        # An error in these ops is about the forward op, so they name its line and not that of `minimize`.
        with self.graph.scopes.setting(frame=op._frame):
            if any(isinstance(grad, IndexedSlices) for grad in grads):
                return sparse.through(definition, op, grads)
            return function(op, *grads)


def _checked(op: Operation, results: Any) -> list[Gradient | None]:
    """What a gradient function returned, as one gradient per input, each with its input's static shape."""
    results = list(results) if isinstance(results, list | tuple) else [results]
    if len(results) != len(op.inputs):
        cause = f"The gradient function returned {len(results)} gradients for {len(op.inputs)} inputs"
        raise errors.at_op(ValueError, op, cause)
    for position, (tensor, grad) in enumerate(zip(op.inputs, results)):
        if grad is not None and not isinstance(grad, Tensor):
            results[position] = grad = convert_to_tensor_or_indexed_slices(grad)
        if isinstance(grad, Tensor) and tensor.dtype is not resource:
            if not grad.shape.is_compatible_with(tensor.shape):
                cause = f"Input {position} has shape {tensor.shape}, but its gradient has shape {grad.shape}"
                raise errors.at_op(ValueError, op, cause)
            grad.set_shape(tensor.shape)
    return results
