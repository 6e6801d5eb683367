"""Batches of examples that belong to one bucket. Each bucket has a queue, and the whole batches share another."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import Any

from graphjit import errors
from graphjit.graph import SCALAR, Tensor, TensorShape, convert_to_tensor, int32, name_scope, static_value
from graphjit.library.control_flow import smart_cond
from graphjit.library.train import batching
from graphjit.library.train.producers import summarize_fullness
from graphjit.library.train.queue_runner import QueueRunner, add_queue_runner
from graphjit.ops import control, math
from graphjit.ops.queues import FIFOQueue, PaddingFIFOQueue, QueueBase
from graphjit.ops.queues.classes import listed
from graphjit.ops.sparse import convert_to_tensor_or_sparse_tensor


def _for_each_bucket(value: Any, count: int, name: str) -> list[Any]:
    if isinstance(value, list | tuple) and len(value) != count:
        raise ValueError(f"The list {name} must have exactly num_buckets ({count}) elements, but has {len(value)}")
    return list(value) if isinstance(value, list | tuple) else [value] * count


def _add_runner(queues: Sequence[QueueBase], enqueues: list[Any]) -> None:
    """When all of the threads have ended, it closes the queues that they fill."""
    close, cancel = (control.group([queue.close(cancels) for queue in queues]) for cancels in (False, True))
    add_queue_runner(QueueRunner(queues[0], enqueues, close, cancel, (errors.OutOfRangeError, errors.CancelledError)))


def bucket(
    tensors: Any, which_bucket: Any, batch_size: Any, num_buckets: int, num_threads: int = 1, capacity: int = 32,
    bucket_capacities: Sequence[int] | None = None, shapes: Any = None, dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False, keep_input: Any = True, shared_name: str | None = None,
    name: str | None = None,
) -> tuple[Tensor, Any]:  # fmt: skip
    """The number of a bucket, and a batch of it as from `tf.train.batch`. `batch_size` may differ by bucket."""
    sizes = _for_each_bucket(batch_size, num_buckets, "batch_size")
    rooms = _for_each_bucket(capacity if bucket_capacities is None else bucket_capacities, num_buckets, "of capacities")
    if not len(tensors):
        raise ValueError("Expected at least one tensor in bucket().")
    with name_scope(name, "bucket", values := batching._as_tensor_list(tensors)):
        given = list(map(convert_to_tensor_or_sparse_tensor, values))
        example, number = (
            [batching.boxed(x, False) for x in given],
            convert_to_tensor(which_bucket, int32, "which_bucket"),
        )
        dtypes, kind = [x.dtype.base_dtype for x in example], PaddingFIFOQueue if dynamic_pad else FIFOQueue
        shapes = [batching.element_shape([x], False) for x in example] if shapes is None else shapes
        queues = [
            kind(room, dtypes, shapes, None, shared_name and f"{shared_name}_{k}", f"bucket_queue_{k}")
            for k, room in enumerate(rooms)
        ]
        varies = allow_smaller_final_batch or isinstance(batch_size, list | tuple)
        fixed = None if varies else static_value(convert_to_tensor(batch_size, int32))
        batch_shapes = [TensorShape([None if fixed is None else int(fixed)]).concatenate(x) for x in queues[0].shapes]
        ready = PaddingFIFOQueue(capacity, [int32, *dtypes], [SCALAR, *batch_shapes], None, shared_name, "top_queue")
        take = QueueBase.dequeue_up_to if allow_smaller_final_batch else QueueBase.dequeue_many
        _add_runner([ready], [ready.enqueue([k, *listed(take(*pair))]) for k, pair in enumerate(zip(queues, sizes))])

        def sort() -> Any:
            puts = [functools.partial(queue.enqueue, example) for queue in queues]
            return control.group([smart_cond(math.equal(number, k), put, control.no_op) for k, put in enumerate(puts)])

        _add_runner(queues, [smart_cond(convert_to_tensor(keep_input), sort, control.no_op)] * num_threads)
        summarize_fullness(ready, capacity, name=f"bucket/{ready.name}/fraction_of_{capacity}_full")
        chosen, *parts = ready.dequeue("dequeue_top")
        return chosen, batching._as_original_type(
            tensors, [batching.unboxed(x, y, False) for x, y in zip(parts, given)]
        )


def bucket_by_sequence_length(
    input_length: Any, tensors: Any, batch_size: Any, bucket_boundaries: Sequence[int], num_threads: int = 1,
    capacity: int = 32, bucket_capacities: Sequence[int] | None = None, shapes: Any = None, dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False, keep_input: Any = True, shared_name: str | None = None,
    name: str | None = None,
) -> tuple[Tensor, Any]:  # fmt: skip
    """The lengths and the tensors of a batch whose lengths lie between the same two boundaries."""
    if not isinstance(bucket_boundaries, list | tuple):
        raise TypeError(f"bucket_boundaries must be a list or tuple, not {bucket_boundaries!r}")
    if not bucket_boundaries or any(a >= b for a, b in itertools.pairwise(bucket_boundaries)):
        raise ValueError(f"bucket_boundaries must be some increasing lengths, not {bucket_boundaries}")
    with name_scope(name, "bucket_by_sequence_length", [input_length]):
        length = convert_to_tensor(input_length, int32, "input_length")
        number = math.reduce_sum(math.cast(length >= list(bucket_boundaries), int32))
        _, (lengths, *parts) = bucket(
            [length, *batching._as_tensor_list(tensors)], number, batch_size, len(bucket_boundaries) + 1, num_threads,
            capacity, bucket_capacities, None if shapes is None else [SCALAR, *shapes], dynamic_pad,
            allow_smaller_final_batch, keep_input, shared_name,
        )  # fmt: skip
    return lengths, dict(zip(sorted(tensors, key=str), parts)) if isinstance(tensors, dict) else parts
