"""Carries a gradient out of a branch or a backward loop, to a tensor that the forward branch or loop took as input."""

from __future__ import annotations

from graphjit.graph import SCALAR, DType, IndexedSlices, Tensor, constant, resource, variant
from graphjit.library.autodiff.sparse import Gradient, as_slices
from graphjit.library.control_flow import TensorArray
from graphjit.library.control_flow.contexts import Branch, Context, Loop, LoopVariable, capture, inside
from graphjit.ops import array, math, state
from graphjit.ops.control import tensor_lists


def _shape_of(tensor: Tensor) -> Tensor:
    return state.variable_shape(tensor) if tensor.dtype is resource else array.shape(tensor)


def zeros_for(tensor: Tensor, dtype: DType) -> Tensor:
    """A zero gradient for a tensor or a variable's handle. It needs only the shape, which is all that a loop stacks."""
    if tensor.dtype is variant:
        return tensor_lists.zero_gradient(tensor)
    shape = state.stored_shape(tensor)
    zeros = array.zeros(shape if shape.is_fully_defined() else _shape_of(tensor), dtype.base_dtype)
    zeros.set_shape(shape)
    return zeros


def captured(context: Context | None, grad: Gradient) -> Gradient:
    if context is None:
        return grad
    if isinstance(grad, IndexedSlices):
        return grad._with_components([capture(context, part) for part in grad._components()])
    return capture(context, grad)


def out_of_branch(branch: Branch, tensor: Tensor, grad: Gradient, otherwise: Tensor | None = None) -> Gradient:
    """The gradient of `tensor`: `grad` if the branch is taken, and if not, `otherwise` or else zeros."""
    with inside(branch.graph, branch.opposite):
        other = zeros_for(tensor, grad.dtype) if otherwise is None else otherwise
        if isinstance(grad, Tensor):
            return branch.join(grad, other)
        # All the rows, as in TensorFlow: optimizers with momentum move the rows that a gradient names.
        rows = as_slices(other)
        indices = math.cast(rows.indices, grad.indices.dtype.base_dtype)
    with inside(branch.graph, branch.outer):
        shape = _shape_of(tensor)
    return IndexedSlices(branch.join(grad.values, rows.values), branch.join(grad.indices, indices), shape)


def out_of_loop(loop: Loop, tensor: Tensor, grad: Gradient) -> Gradient:
    """The gradient of `tensor`: the sum of `grad` over the iterations of the backward loop."""
    if isinstance(grad, IndexedSlices):
        return _rows_out_of_loop(loop, tensor, grad)
    with inside(loop.graph, loop.outer):
        zeros = zeros_for(tensor, grad.dtype)
        total = LoopVariable.start(loop, zeros, zeros.shape)
    with inside(loop.graph, loop):
        return total.close(tensor_lists.add_n([total.open(), grad]) if grad.dtype is variant else total.open() + grad)


def _rows_out_of_loop(loop: Loop, tensor: Tensor, grad: IndexedSlices) -> IndexedSlices:
    """Lists the rows of all iterations, at a cost in proportion to their number."""
    with inside(loop.graph, loop.outer):
        shape = _shape_of(tensor)
        # TensorFlow's list starts with zeros for row 0, which makes optimizers with momentum move that row.
        firsts = array.zeros(shape[1:], grad.dtype.base_dtype), constant(0, grad.indices.dtype.base_dtype)
        lists = [TensorArray(first.dtype, 1, dynamic_size=True).write(0, first) for first in firsts]
        flows = [LoopVariable.start(loop, rows.flow, SCALAR) for rows in lists]
        count = LoopVariable.start(loop, constant(1), SCALAR)
    with inside(loop.graph, loop):
        start = count.open()
        end = start + array.size(grad.indices)
        count.close(end)
        places = math.range(start, end)
        finals = [
            flow.close(rows._with_flow(flow.open()).scatter(places, part).flow)
            for rows, flow, part in zip(lists, flows, (grad.values, grad.indices))
        ]
    with inside(loop.graph, loop.outer):
        values, indices = (rows._with_flow(final).stack() for rows, final in zip(lists, finals))
    return IndexedSlices(values, indices, shape)
