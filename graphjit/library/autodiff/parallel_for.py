"""`tf.vectorized_map` and `python.ops.parallel_for`: stacks what a function gives for each index.

They run as loops, so `parallel_iterations` and `use_pfor` change nothing.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphjit.graph import SCALAR, Operation, Tensor, TensorShape, constant_value, convert_to_tensor, int32, name_scope
from graphjit.library.autodiff.derivatives import gradients
from graphjit.library.control_flow import TensorArray, while_loop
from graphjit.library.control_flow.contexts import Loop, LoopVariable, inside
from graphjit.ops import array, control, math
from graphjit.util import nest


def _stacked(index: Tensor, value: Any, count: Tensor) -> Any:
    """Adds a variable to the finished loop that `index` counts, which collects `value` in every iteration."""
    loop: Loop = index.op.control_flow_context
    if value is None:
        return None
    if isinstance(value, Operation):
        turn = LoopVariable.start(loop, array.zeros([]), SCALAR)
        with inside(count.graph, loop):
            ran = control.with_dependencies([value], turn.open())
        return control.group(turn.close(ran))
    rows = TensorArray(value.dtype.base_dtype, count, element_shape=value.shape)
    turn = LoopVariable.start(loop, rows.flow, SCALAR)
    with inside(count.graph, loop):
        written = rows._with_flow(turn.open()).write(index, value)
    result = rows._with_flow(turn.close(written.flow)).gather(math.range(count))
    result.set_shape(TensorShape([constant_value(count)]).concatenate(value.shape))
    return result


def pfor(loop_fn: Callable[[Tensor], Any], iters: Any, parallel_iterations: int | None = None) -> Any:
    """`loop_fn(0)` to `loop_fn(iters - 1)`, stacked. It is called once, and returns a nest of tensors, ops or None."""
    if parallel_iterations is not None and parallel_iterations < 1:
        raise ValueError(f"parallel_iterations must be None or a positive integer, not {parallel_iterations}")
    traced: list[Any] = []

    def body(index: Tensor) -> Tensor:
        returned = loop_fn(index)
        leaves = [x if isinstance(x, Operation | None) else convert_to_tensor(x) for x in nest.flatten(returned)]
        traced.extend([index, returned, leaves])
        return index + 1

    with name_scope("pfor"):
        count = math.cast(convert_to_tensor(iters), int32)
        # The results' types are known only once the body is built, so they join the loop afterwards.
        while_loop(lambda index: index < count, body, [0])
        index, returned, leaves = traced
        return nest.pack_sequence_as(returned, [_stacked(index, value, count) for value in leaves])


def for_loop(loop_fn: Callable[[Tensor], Any], loop_fn_dtypes: Any, iters: Any, parallel_iterations: Any = None) -> Any:
    """`pfor`, with results in the structure of `loop_fn_dtypes`."""
    return nest.pack_sequence_as(loop_fn_dtypes, nest.flatten(pfor(loop_fn, iters, parallel_iterations)))


def vectorized_map(fn: Callable[[Any], Any], arg: Any) -> Any:
    """`fn` of each row of a nest of tensors, stacked."""
    tensors = nest.map_structure(convert_to_tensor, arg)
    count = array.shape(nest.flatten(tensors)[0])[0]
    return pfor(lambda index: fn(nest.map_structure(lambda x: array.gather(x, index), tensors)), count)


def jacobian(output: Any, inputs: Any, use_pfor: bool = True, parallel_iterations: int | None = None) -> Any:
    """For each input, a tensor whose shape is that of the output followed by that of the input, or else None."""
    y, xs = convert_to_tensor(output), nest.flatten(inputs)
    size, shape = array.size(y), array.shape(y)

    def row(index: Tensor) -> list[Any]:
        return gradients(y, xs, array.reshape(array.one_hot(index, size, dtype=y.dtype), shape))

    def shaped(rows: Tensor, x: Any) -> Tensor:
        result = array.reshape(rows, array.concat([shape, array.shape(x)], 0))
        result.set_shape(y.shape.concatenate(x.shape))
        return result

    stacks = pfor(row, size, parallel_iterations)
    return nest.pack_sequence_as(inputs, [None if rows is None else shaped(rows, x) for rows, x in zip(stacks, xs)])


def batch_jacobian(output: Any, inp: Any, use_pfor: bool = True, parallel_iterations: int | None = None) -> Any:
    """The Jacobian of each example of the output, which must depend on the same example of `inp` alone."""
    y = convert_to_tensor(output)
    if not y.shape[0].is_compatible_with(inp.shape[0]):
        raise ValueError(f"Need first dimension of output shape {y.shape} and inp shape {inp.shape} to match")
    # Examples are independent, so the sum over them has each one's derivatives at that example of the input.
    total = math.reduce_sum(y, 0)
    if (derivatives := jacobian(total, inp, use_pfor, parallel_iterations)) is None:
        return None
    shape, inner = array.shape(y), array.shape(inp)[1:]
    flat = array.reshape(derivatives, [array.size(total), shape[0], math.reduce_prod(inner)])
    result = array.reshape(array.transpose(flat, [1, 0, 2]), array.concat([shape, inner], 0))
    result.set_shape(y.shape.concatenate(inp.shape[1:]))
    return result
