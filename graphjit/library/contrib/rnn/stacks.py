"""Stacks of bidirectional layers, in which each layer sees both directions of the one below."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphjit.library.recurrent import bidirectional_dynamic_rnn, static_bidirectional_rnn
from graphjit.library.variables import get_variable_scope, variable_scope
from graphjit.ops import array


def _stack(
    layer: Callable[..., Any], cells_fw: Any, cells_bw: Any, inputs: Any, starts_fw: Any, starts_bw: Any, scope: Any
) -> tuple[Any, Any, Any]:
    if not cells_fw or not cells_bw:
        raise ValueError("A bidirectional stack needs at least one cell for each direction")
    blank = [None] * len(cells_fw)
    columns = cells_fw, cells_bw, starts_fw or blank, starts_bw or blank
    if any(not isinstance(column, list | tuple) or len(column) != len(blank) for column in columns):
        raise ValueError("The cells and the initial states of both directions must be lists of the same length")
    states = []
    with variable_scope(scope or "stack_bidirectional_rnn"):
        for level, (cell_fw, cell_bw, *starts) in enumerate(zip(*columns)):
            with variable_scope(f"cell_{level}"):
                inputs, *last = layer(cell_fw, cell_bw, inputs, *starts)
                states.append(last)
    states_fw, states_bw = zip(*states)
    return inputs, states_fw, states_bw


def stack_bidirectional_rnn(
    cells_fw: Any, cells_bw: Any, inputs: Any, initial_states_fw: Any = None, initial_states_bw: Any = None,
    dtype: Any = None, sequence_length: Any = None, scope: Any = None,
) -> tuple[Any, Any, Any]:  # fmt: skip
    """The top layer's list of outputs, and each layer's last state in the two directions."""

    def layer(cell_fw: Any, cell_bw: Any, inputs: Any, start_fw: Any, start_bw: Any) -> Any:
        opened = get_variable_scope()
        return static_bidirectional_rnn(cell_fw, cell_bw, inputs, start_fw, start_bw, dtype, sequence_length, opened)

    return _stack(layer, cells_fw, cells_bw, inputs, initial_states_fw, initial_states_bw, scope)


def stack_bidirectional_dynamic_rnn(
    cells_fw: Any, cells_bw: Any, inputs: Any, initial_states_fw: Any = None, initial_states_bw: Any = None,
    dtype: Any = None, sequence_length: Any = None, parallel_iterations: int | None = None, time_major: bool = False,
    scope: Any = None, swap_memory: bool = False,
) -> tuple[Any, Any, Any]:  # fmt: skip
    """`stack_bidirectional_rnn` for a tensor of sequences."""

    def layer(cell_fw: Any, cell_bw: Any, inputs: Any, start_fw: Any, start_bw: Any) -> Any:
        options = start_fw, start_bw, dtype, parallel_iterations, swap_memory, time_major
        outputs, states = bidirectional_dynamic_rnn(cell_fw, cell_bw, inputs, sequence_length, *options)
        return array.concat(outputs, 2), *states

    return _stack(layer, cells_fw, cells_bw, inputs, initial_states_fw, initial_states_bw, scope)
