"""Runs a cell in a `while_loop`, so that the graph has its ops once and the number of steps may vary."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphjit.graph import Tensor, constant, control_dependencies, convert_to_tensor
from graphjit.library.control_flow import TensorArray, while_loop
from graphjit.library.recurrent import steps
from graphjit.library.recurrent.base import assert_like_rnncell, batch_shape, static_shape_of
from graphjit.library.variables import variable_scope
from graphjit.ops import array, control, math
from graphjit.util import nest

_PARALLEL_ITERATIONS = 32


def _one_per_sequence(lengths: Tensor, batch_size: Any) -> Tensor:
    found, wanted = array.shape(lengths), array.stack([batch_size])
    message = ["sequence_length must have the shape", wanted, "of the batch, but has", found]
    with control_dependencies([control.Assert(math.reduce_all(math.equal(found, wanted)), message)]):
        return array.identity(lengths, name="CheckSeqLen")


def _over_time(cell: Any, inputs: Any, state: Any, lengths: Tensor | None, dtype: Any, parallel: int) -> Any:
    """`dynamic_rnn` for inputs and outputs that have time as their first axis."""
    tensors = nest.flatten(inputs)
    if not all(x.shape.with_rank_at_least(3)[2:].is_fully_defined() for x in tensors):
        raise ValueError(f"All sizes of the inputs but those of time and the batch must be known: {tensors}")
    known_steps, known_batch = steps.common_size(tensors, 0), steps.common_size(tensors, 1)
    count, batch_size = array.shape(tensors[0])[0], steps.size_along(tensors, 1)
    dtype = steps.output_dtype(dtype, state)
    zeros = steps.zero_outputs(cell.output_size, batch_size, dtype)
    longest = count
    if lengths is not None:
        math.reduce_min(lengths)  # unused, but seeded streams count ops
        longest = math.reduce_max(lengths)
    start = constant(0, name="time")
    results = nest.map_structure(lambda size: steps.output_array(dtype, known_batch, size, count), cell.output_size)
    sources = [TensorArray(x.dtype, count, element_shape=x.shape[1:]).unstack(x) for x in tensors]
    # Steps that no sequence reaches stay zero. One step is always taken, to give those zeros their shape.
    end = math.minimum(count, math.maximum(1, longest))

    def advance(time: Tensor, results: Any, state: Any) -> tuple[Any, ...]:
        current = nest.pack_sequence_as(inputs, [source.read(time) for source in sources])
        finished = None if lengths is None else time >= lengths
        output, following = steps.step(cell, current, state)
        if finished is not None:
            output, following = steps.unless_finished(finished, (zeros, state), (output, following))
        results = steps.write_all(results, time, output)
        return time + 1, results, following

    _, results, state = while_loop(
        lambda time, *_: time < end, advance, (start, results, state), None, parallel, maximum_iterations=count
    )

    def stacked(rows: TensorArray, size: Any) -> Tensor:
        result = rows.stack()
        result.set_shape(batch_shape([known_steps, known_batch], size, static=True))
        return result

    return nest.map_structure(stacked, results, cell.output_size), state


def dynamic_rnn(
    cell: Any, inputs: Any, sequence_length: Any = None, initial_state: Any = None, dtype: Any = None,
    parallel_iterations: int | None = None, swap_memory: bool = False, time_major: bool = False, scope: Any = None,
) -> tuple[Any, Any]:  # fmt: skip
    """The outputs and the last state for inputs of shape [batch, time, ...], or [time, batch, ...] if `time_major`.

    Past a sequence's length its outputs are zero and its state stays.
    """
    assert_like_rnncell("cell", cell)
    with variable_scope(scope or "rnn"):
        arrange: Callable[[Any], Tensor] = convert_to_tensor if time_major else steps.transpose_batch_time
        inputs, lengths = nest.map_structure(arrange, inputs), None
        if sequence_length is not None:
            lengths = array.identity(steps.as_lengths(sequence_length), name="sequence_length")
        batch_size = steps.size_along(nest.flatten(inputs), 1)
        state = steps.first_state(cell, initial_state, batch_size, dtype)
        if lengths is not None:
            lengths = _one_per_sequence(lengths, batch_size)
        outputs, state = _over_time(cell, inputs, state, lengths, dtype, parallel_iterations or _PARALLEL_ITERATIONS)
        return nest.map_structure(arrange, outputs), state


def reverse_time(sequences: Any, lengths: Any, time_major: bool) -> Any:
    """Reverses each sequence within its length."""
    time, batch = (0, 1) if time_major else (1, 0)
    if lengths is None:
        return nest.map_structure(lambda x: array.reverse(x, [time]), sequences)
    return nest.map_structure(lambda x: array.reverse_sequence(x, lengths, time, batch), sequences)


def bidirectional_dynamic_rnn(
    cell_fw: Any, cell_bw: Any, inputs: Any, sequence_length: Any = None, initial_state_fw: Any = None,
    initial_state_bw: Any = None, dtype: Any = None, parallel_iterations: int | None = None, swap_memory: bool = False,
    time_major: bool = False, scope: Any = None,
) -> tuple[Any, Any]:  # fmt: skip
    """The pair of outputs, both in the order of the inputs, and the pair of last states."""
    assert_like_rnncell("cell_fw", cell_fw)
    assert_like_rnncell("cell_bw", cell_bw)
    options = dtype, parallel_iterations, swap_memory, time_major
    with variable_scope(scope or "bidirectional_rnn"):
        with variable_scope("fw") as opened:
            forward, state_fw = dynamic_rnn(cell_fw, inputs, sequence_length, initial_state_fw, *options, opened)
        with variable_scope("bw") as opened:
            mirrored = reverse_time(inputs, sequence_length, time_major)
            backward, state_bw = dynamic_rnn(cell_bw, mirrored, sequence_length, initial_state_bw, *options, opened)
    return (forward, reverse_time(backward, sequence_length, time_major)), (state_fw, state_bw)


def raw_rnn(
    cell: Any, loop_fn: Callable[..., Any], parallel_iterations: int | None = None, swap_memory: bool = False,
    scope: Any = None,
) -> tuple[Any, Any, Any]:  # fmt: skip
    """Steps until every sequence is finished. Gives TensorArrays of what was emitted, the last state and `loop_state`.

    `loop_fn(time, cell_output, cell_state, loop_state)` returns `(finished, next_input, next_state, emit, loop_state)`.
    It is first called with three Nones; then `emit` is None, or is like what will be emitted for one sequence.
    """
    assert_like_rnncell("cell", cell)
    if not callable(loop_fn):
        raise TypeError(f"loop_fn must be callable, not {loop_fn!r}")
    with variable_scope(scope or "rnn"):
        start = constant(0)
        finished, inputs, state, sample, extra = loop_fn(start, None, None, None)
        nest.assert_same_structure(state, cell.state_size, check_types=False)
        inputs, state = nest.map_structure(convert_to_tensor, (inputs, state))
        batch_size = steps.size_along(nest.flatten(inputs), 0)
        if sample is None:
            sizes = cell.output_size
            dtypes = nest.map_structure(lambda _: nest.flatten(state)[0].dtype, sizes)
        else:
            sizes = nest.map_structure(lambda x: x.shape if x.shape.is_fully_defined() else array.shape(x), sample)
            dtypes = nest.map_structure(lambda x: x.dtype, sample)
        known_batch = static_shape_of(batch_size)
        emitted = nest.map_structure(lambda size, dtype: steps.output_array(dtype, known_batch, size), sizes, dtypes)
        zeros = nest.map_structure(lambda size, dtype: steps.zero_outputs(size, batch_size, dtype), sizes, dtypes)

        def advance(time: Tensor, finished: Tensor, inputs: Any, emitted: Any, state: Any, carried: Any) -> Any:
            output, following = cell(inputs, state)
            later = time + 1
            ends, inputs, following, emit, changed = loop_fn(later, output, following, carried)
            emit, following = steps.unless_finished(finished, (zeros, state), (emit, following))
            emitted, carried = steps.write_all(emitted, time, emit), carried if changed is None else changed
            return later, math.logical_or(finished, ends), inputs, emitted, following, carried

        *_, emitted, state, carried = while_loop(
            lambda _, finished, *rest: math.logical_not(math.reduce_all(finished)),
            advance,
            (start, finished, inputs, emitted, state, constant(0) if extra is None else extra),
            parallel_iterations=parallel_iterations or _PARALLEL_ITERATIONS,
        )
        return emitted, state, None if extra is None else carried
