"""What all the ways of running a cell over time share: the batch size, the first state, and sequences that end."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Dimension, Tensor, convert_to_tensor, int32
from graphjit.library.control_flow import TensorArray
from graphjit.library.keras.backend.recurrence import transpose_batch_time as transpose_batch_time
from graphjit.library.recurrent.base import batch_shape, static_shape_of
from graphjit.ops import array, math
from graphjit.util import nest


def common_size(tensors: list[Any], axis: int) -> Dimension:
    """What is known of the size that all the tensors must have along `axis`."""
    size = Dimension(None)
    for x in tensors:
        size = size.merge_with(x.shape.with_rank_at_least(axis + 1)[axis])
    return size


def size_along(tensors: list[Any], axis: int) -> Any:
    """`common_size` as an int, or else as a tensor."""
    known = common_size(tensors, axis).value
    return array.shape(tensors[0])[axis] if known is None else known


def best_effort_input_batch_size(flat_input: list[Any]) -> Any:
    """The batch size of tensors that have time as their first axis."""
    return size_along(flat_input, 1)


def as_lengths(sequence_length: Any) -> Tensor:
    lengths = math.cast(sequence_length, int32)
    if lengths.shape.rank not in (None, 1):
        raise ValueError(
            f"sequence_length must be a vector, with a length for each sequence, not of shape {lengths.shape}"
        )
    return lengths


def first_state(cell: Any, initial_state: Any, batch_size: Any, dtype: Any) -> Any:
    if initial_state is not None:
        return initial_state
    if not dtype:
        raise ValueError("If there is no initial_state, you must give a dtype")
    if getattr(cell, "get_initial_state", None) is None:
        return cell.zero_state(batch_size, dtype)
    return cell.get_initial_state(inputs=None, batch_size=batch_size, dtype=dtype)


def output_dtype(dtype: Any, state: Any) -> Any:
    if dtype is not None:
        return dtype
    found = {part.dtype.base_dtype for part in nest.flatten(state)}
    if len(found) != 1:
        raise ValueError(f"A dtype is needed, since the state does not have exactly one: {state!r}")
    return found.pop()


def zero_outputs(sizes: Any, batch_size: Any, dtype: Any) -> Any:
    return nest.map_structure(lambda size: array.zeros(batch_shape(batch_size, size), dtype), sizes)


def step(cell: Any, inputs: Any, state: Any) -> tuple[Any, Any]:
    """Calls the cell. One from Keras, which has no `zero_state`, wants even a single state in a list."""
    if hasattr(cell, "zero_state") or nest.is_nested(state):
        return cell(inputs, state)
    output, state = cell(inputs, [state])
    return output, state[0]


def unless_finished(finished: Tensor, kept: Any, new: Any) -> Any:
    """`new`, with the rows of `kept` for finished sequences. Scalars and TensorArrays have no rows, and are all new."""

    def choose(old: Any, value: Any) -> Any:
        if isinstance(old, TensorArray) or convert_to_tensor(old).shape.rank == 0:
            return value
        return array.where(finished, old, value)

    nest.assert_same_structure(kept, new, check_types=False)
    return nest.pack_sequence_as(new, list(map(choose, nest.flatten(kept), nest.flatten(new))))


def output_array(dtype: Any, batch: Any, size: Any, steps: Any = None, **names: Any) -> TensorArray:
    """Room for `steps` batches of outputs, or for any number."""
    shape = static_shape_of(batch).concatenate(static_shape_of(size))
    return TensorArray(dtype, 0 if steps is None else steps, steps is None, element_shape=shape, **names)


def write_all(arrays: Any, time: Tensor, values: Any) -> Any:
    nest.assert_same_structure(arrays, values, check_types=False)
    written = [rows.write(time, value) for rows, value in zip(nest.flatten(arrays), nest.flatten(values))]
    return nest.pack_sequence_as(arrays, written)
