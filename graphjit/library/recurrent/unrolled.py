"""Runs a cell over a Python list of inputs, with a copy of its ops for each step."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, convert_to_tensor, float32
from graphjit.library.control_flow import cond
from graphjit.library.recurrent import steps
from graphjit.library.recurrent.base import assert_like_rnncell
from graphjit.library.variables import variable_scope
from graphjit.ops import array, control, math
from graphjit.util import nest


def _check_steps(inputs: Any) -> None:
    if not nest.is_nested(inputs):
        raise TypeError(f"inputs must be a sequence, with an item for each step, not {inputs!r}")
    if not inputs:
        raise ValueError("inputs must not be empty")


def _step_if_needed(cell: Any, inputs: Any, state: Any, zeros: Any, finished: Tensor, all_finished: Tensor) -> Any:
    """Past the longest sequence the cell does not run, so padding there cannot fail or put NaN into a gradient."""
    kept = zeros, state

    def advance() -> list[Any]:
        return nest.flatten(steps.unless_finished(finished, kept, steps.step(cell, inputs, state)))

    results = cond(all_finished, lambda: nest.flatten(kept), advance, strict=True)
    for result, old in zip(results, nest.flatten(kept)):
        if isinstance(old, Tensor):
            result.set_shape(old.shape)
    return nest.pack_sequence_as(kept, results)


def static_rnn(
    cell: Any, inputs: Any, initial_state: Any = None, dtype: Any = None, sequence_length: Any = None, scope: Any = None
) -> tuple[list[Any], Any]:
    """The list of outputs, and the last state. Past a sequence's length its outputs are zero and its state stays."""
    assert_like_rnncell("cell", cell)
    _check_steps(inputs)
    with variable_scope(scope or "rnn") as opened:
        first = [convert_to_tensor(x) for x in nest.flatten(inputs[0])]
        if any(x.shape.rank and not x.shape[1:].is_fully_defined() for x in first):
            raise ValueError(f"All sizes of the inputs but the batch's must be known: {first}")
        batch_size = steps.size_along(first, 0)
        state = steps.first_state(cell, initial_state, batch_size, dtype)
        if sequence_length is not None:
            # A float constant is an argument of its kernel, so all steps share their code.
            lengths = math.cast(steps.as_lengths(sequence_length), float32)
            longest = math.reduce_max(lengths)
            zeros = steps.zero_outputs(cell.output_size, batch_size, steps.output_dtype(dtype, state))
        outputs = []
        for time, current in enumerate(inputs):
            if time:
                opened.reuse_variables()
            if sequence_length is None:
                output, state = steps.step(cell, current, state)
            else:
                output, state = _step_if_needed(cell, current, state, zeros, lengths <= time, longest <= time)
            outputs.append(output)
        return outputs, state


def static_state_saving_rnn(
    cell: Any, inputs: Any, state_saver: Any, state_name: Any, sequence_length: Any = None, scope: Any = None
) -> tuple[list[Any], Any]:
    """`static_rnn` from `state_saver.state(name)`. The last output and state wait for `state_saver.save_state`."""
    names, sizes = nest.flatten(state_name), cell.state_size
    if nest.is_nested(state_name) != nest.is_nested(sizes) or len(names) != len(nest.flatten(sizes)):
        raise ValueError(f"state_name, {state_name!r}, must have a name for each part of the state, {sizes}")
    initial_state = nest.pack_sequence_as(sizes, [state_saver.state(name) for name in names])
    outputs, state = static_rnn(cell, inputs, initial_state, sequence_length=sequence_length, scope=scope)
    saves = [state_saver.save_state(name, part) for name, part in zip(names, nest.flatten(state))]
    outputs[-1], state = nest.map_structure(lambda x: control.with_dependencies(saves, x), (outputs[-1], state))
    return outputs, state


def _reversed_steps(sequence: Any, lengths: Any) -> list[Any]:
    if lengths is None:
        return list(reversed(sequence))
    columns = [
        array.unstack(array.reverse_sequence(array.stack(column), lengths, 0, 1), len(sequence))
        for column in zip(*map(nest.flatten, sequence))
    ]
    return [nest.pack_sequence_as(sequence[0], row) for row in zip(*columns)]


def static_bidirectional_rnn(
    cell_fw: Any, cell_bw: Any, inputs: Any, initial_state_fw: Any = None, initial_state_bw: Any = None,
    dtype: Any = None, sequence_length: Any = None, scope: Any = None,
) -> tuple[list[Any], Any, Any]:  # fmt: skip
    """For each step the two cells' outputs side by side; then the last state of each cell."""
    assert_like_rnncell("cell_fw", cell_fw)
    assert_like_rnncell("cell_bw", cell_bw)
    _check_steps(inputs)
    with variable_scope(scope or "bidirectional_rnn"):
        with variable_scope("fw") as opened:
            forward, state_fw = static_rnn(cell_fw, inputs, initial_state_fw, dtype, sequence_length, opened)
        with variable_scope("bw") as opened:
            mirrored = _reversed_steps(inputs, sequence_length)
            backward, state_bw = static_rnn(cell_bw, mirrored, initial_state_bw, dtype, sequence_length, opened)
    backward = _reversed_steps(backward, sequence_length)
    return nest.map_structure(lambda *pair: array.concat(pair, 1), forward, backward), state_fw, state_bw
