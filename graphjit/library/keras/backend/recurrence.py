"""`rnn`: runs a step function over sequences. A masked step leaves the states alone, and repeats the last output."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphjit.graph import Tensor, TensorShape, convert_to_tensor
from graphjit.library.control_flow import TensorArray, while_loop
from graphjit.library.keras.backend.tensors import sizes_of
from graphjit.ops import array, math
from graphjit.util import nest

# From a step's inputs, and the outputs and states before it, to the outputs and states after it. All are flat.
_Advance = Callable[[list[Tensor], list[Tensor], list[Any]], tuple[list[Tensor], list[Any]]]
_Results = tuple[list[Tensor], list[Tensor], list[Any]]  # the last outputs, all outputs, and the last states


def transpose_batch_time(x: Any) -> Tensor:
    """Swaps the first two axes, if there are two."""
    x = convert_to_tensor(x)
    if x.shape.rank is not None and x.shape.rank < 2:
        return x
    swapped = array.transpose(x, array.concat([[1, 0], math.range(2, array.rank(x))], 0))
    swapped.set_shape(TensorShape([x.shape[1], x.shape[0]]).concatenate(x.shape[2:]))
    return swapped


def _unrolled(advance: _Advance, sequences: list[Tensor], states: list[Any]) -> _Results:
    if not sequences[0].shape[0].value:
        raise ValueError("Cannot unroll a RNN unless its number of steps is static and positive")
    outputs: list[Tensor] = []
    history = []
    for now in zip(*map(array.unstack, sequences)):
        outputs, states = advance(list(now), outputs, states)
        history.append(outputs)
    return outputs, [array.stack(column) for column in zip(*history)], states


def _looped(advance: _Advance, sequences: list[Tensor], blanks: list[Tensor], states: list[Any]) -> _Results:
    steps = sizes_of(sequences[0])[0]
    sources = [TensorArray(x.dtype, steps).unstack(x) for x in sequences]

    def body(time: Tensor, history: list[TensorArray], *before: list[Any]) -> tuple[Any, ...]:
        after = advance([source.read(time) for source in sources], *before)
        for new, old in zip(nest.flatten(after), nest.flatten(before)):
            if isinstance(new, Tensor):
                new.set_shape(old.shape)
        return time + 1, [rows.write(time, y) for rows, y in zip(history, after[0])], *after

    start = 0, [TensorArray(y.dtype, steps) for y in blanks], blanks, states
    _, history, last, states = while_loop(lambda time, *_: time < steps, body, start)
    stacked = [rows.stack() for rows in history]
    for outputs, y in zip(stacked, last):
        outputs.set_shape(sequences[0].shape[:1].concatenate(y.shape))
    return last, stacked, states


def _blank(sample: Tensor, batch: Any) -> Tensor:
    """Zeros like the sample. Where its static shape tells enough, the sample itself never runs."""
    if sample.shape.rank and sample.shape[1:].is_fully_defined():
        return array.zeros([sample.shape[0].value or batch, *sample.shape[1:].as_list()], sample.dtype)
    return array.zeros_like(sample)


def rnn(
    step_function: Callable[[Any, tuple[Any, ...]], tuple[Any, Any]], inputs: Any, initial_states: Any,
    go_backwards: bool = False, mask: Any = None, constants: Any = None, unroll: bool = False,
    input_length: int | None = None, time_major: bool = False, zero_output_for_mask: bool = False,
) -> tuple[Any, Any, Any]:  # fmt: skip
    """The last output, all outputs and the last states. Inputs, outputs and each state may be nested.

    `step_function(inputs, states + constants)` gives an output and the new states. `input_length` is only checked.
    """
    first_states = tuple(initial_states)
    sequences = [convert_to_tensor(x) for x in nest.flatten(inputs)]
    count = len(sequences)
    for x in sequences:
        x.shape.with_rank_at_least(3)
    sequences += [] if mask is None else [math.cast(mask, "bool")]
    sequences = sequences if time_major else [transpose_batch_time(x) for x in sequences]
    sequences = [array.reverse(x, [0]) for x in sequences] if go_backwards else sequences
    if not unroll and isinstance(input_length, int) and input_length < (sequences[0].shape[0].value or 0):
        raise ValueError(f"input_length is {input_length}, but the inputs have {sequences[0].shape[0]} steps")
    sample: Any = None  # the latest output, for its structure

    def step(now: list[Tensor], states: list[Any]) -> tuple[list[Tensor], list[Any]]:
        nonlocal sample
        given = nest.pack_sequence_as(first_states, states) + tuple(constants or ())
        sample, after = step_function(nest.pack_sequence_as(inputs, now[:count]), given)
        if len(after := nest.flatten(after)) != len(states):
            raise ValueError(f"A step was given {len(states)} states, but returned {len(after)}")
        return nest.flatten(sample), after

    def advance(now: list[Tensor], before: list[Tensor], states: list[Any]) -> tuple[list[Tensor], list[Any]]:
        outputs, after = step(now, states)
        if mask is None:
            return outputs, after
        counts = array.reshape(now[-1], [-1])
        kept = before if before and not zero_output_for_mask else [array.zeros_like(y) for y in outputs]
        return (
            [array.where(counts, new, old) for new, old in zip(outputs, kept)],
            [array.where(counts, new, old) for new, old in zip(after, states)],
        )

    states = [x if isinstance(x, TensorArray) else array.identity(x) for x in nest.flatten(first_states)]
    if unroll:
        last, outputs, states = _unrolled(advance, sequences, states)
    else:
        # A trial step outside the loop shows what the outputs are like, and builds the layers that a cell holds.
        trial, _ = step([x[0] for x in sequences], states)
        blanks = [_blank(y, sizes_of(sequences[0])[1]) for y in trial]
        last, outputs, states = _looped(advance, sequences, blanks, states)
    outputs = outputs if time_major else [transpose_batch_time(y) for y in outputs]
    final_states = list(nest.pack_sequence_as(first_states, states))
    return nest.pack_sequence_as(sample, last), nest.pack_sequence_as(sample, outputs), final_states
