"""Queues that hold the rows of a tensor, epoch after epoch, each with a runner that fills it.

They make as many ops as TensorFlow's do, since a graph's seed gives each random op a stream by its position.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphjit.graph import (
    GraphKeys,
    Tensor,
    constant,
    convert_n_to_tensor,
    convert_to_tensor,
    float32,
    int64,
    name_scope,
    string,
)
from graphjit.library.train.queue_runner import QueueRunner, add_queue_runner
from graphjit.library.variables import Variable
from graphjit.ops import array, control, math, strings, summaries
from graphjit.ops.queues import FIFOQueue, QueueBase
from graphjit.ops.random import random_shuffle


def _local_variable(value: Tensor, name: str, validate_shape: bool = True) -> Variable:
    return Variable(value, False, [GraphKeys.LOCAL_VARIABLES], validate_shape, name=name)


def match_filenames_once(pattern: Any, name: str | None = None) -> Variable:
    """A local variable that holds the paths which matched when it was initialised."""
    with name_scope(name, "matching_filenames", [pattern]) as scope:
        return _local_variable(strings.matching_files(pattern), scope, validate_shape=False)


def limit_epochs(tensor: Any, num_epochs: int | None = None, name: str | None = None) -> Any:
    """Gives `tensor` in `num_epochs` runs, and then raises OutOfRangeError. It counts in a local variable."""
    if num_epochs is None:
        return tensor
    if num_epochs <= 0:
        raise ValueError(f"num_epochs must be positive, not {num_epochs}")
    with name_scope(name, "limit_epochs", [tensor]) as scope:
        counter = _local_variable(constant(0, int64), "epochs").count_up_to(num_epochs)
        return control.with_dependencies([counter], tensor, scope)


def summarize_fullness(queue: QueueBase, capacity: int, reserve: int | None = None, name: str | None = None) -> None:
    """A summary of the share of the capacity, or of the part beyond the reserve, that is in use."""
    if reserve is None:
        summaries.scalar(name or f"fraction_of_{capacity}_full", math.cast(queue.size(), float32) * (1 / capacity))
    else:
        share = math.cast(math.maximum(0, queue.size() - reserve), float32) * (1 / (capacity - reserve))
        summaries.scalar(f"fraction_over_{reserve}_of_{capacity - reserve}_full", share)


def input_producer(
    input_tensor: Any,
    element_shape: Any = None,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    summary_name: str | None = None,
    name: str | None = None,
    cancel_op: Any = None,
) -> FIFOQueue:
    """A queue of the rows, in a new order for each epoch if it is to `shuffle`."""
    with name_scope(name, "input_producer", [input_tensor]) as scope:
        rows = convert_to_tensor(input_tensor, name="input_tensor")
        shape = rows.shape[1:].merge_with(element_shape)
        if not shape.is_fully_defined():
            raise ValueError(f"The rows need a fully defined shape, but have {shape}; give element_shape")
        rows = limit_epochs(random_shuffle(rows, seed) if shuffle else rows, num_epochs)
        queue = FIFOQueue(capacity, [rows.dtype.base_dtype], [shape], shared_name=shared_name, name=scope)
        add_queue_runner(QueueRunner(queue, [queue.enqueue_many([rows])], cancel_op=cancel_op))
        if summary_name is not None:
            summarize_fullness(queue, capacity, name=summary_name)
        return queue


def string_input_producer(
    string_tensor: Any,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
    cancel_op: Any = None,
) -> FIFOQueue:
    """An `input_producer` of strings, most often the names of files for a reader."""
    complaint = "string_input_producer needs at least one string"
    if isinstance(string_tensor, Sequence) and not string_tensor:
        raise ValueError(complaint)
    with name_scope(name, "input_producer", [string_tensor]) as scope:
        texts = convert_to_tensor(string_tensor, string)
        nonempty = array.size(texts) > 0
        texts = control.with_dependencies([control.Assert(nonempty, [complaint])], texts, "Identity")
        label = f"fraction_of_{capacity}_full"
        return input_producer(texts, [], num_epochs, shuffle, seed, capacity, shared_name, label, scope, cancel_op)


def range_input_producer(
    limit: Any,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
) -> FIFOQueue:
    """An `input_producer` of the integers from 0 to `limit` - 1."""
    with name_scope(name, "input_producer", [limit]) as scope:
        label = f"fraction_of_{capacity}_full"
        return input_producer(math.range(limit), [], num_epochs, shuffle, seed, capacity, shared_name, label, scope)


def slice_input_producer(
    tensor_list: Sequence[Any],
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
) -> list[Tensor]:
    """In each run, the same row of every tensor."""
    with name_scope(name, "input_producer", tensor_list):
        tensors = convert_n_to_tensor(tensor_list)
        if not tensors:
            raise ValueError("slice_input_producer needs at least one tensor")
        row = range_input_producer(
            array.shape(tensors[0])[0], num_epochs, shuffle, seed, capacity, shared_name
        ).dequeue()
        return [array.gather(tensor, row) for tensor in tensors]
