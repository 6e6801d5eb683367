"""Batches of examples, which a runner's threads gather in a queue.

An example is a list or a dictionary of tensors and sparse tensors; with `enqueue_many`, their rows are the examples.
A batch has the same form, but a list of one gives just that tensor. The `join` forms take a list of examples and give
each a thread. The `maybe` forms leave out the examples for which `keep_input` is false.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

from graphjit.graph import Operation, Tensor, TensorShape, build, convert_to_tensor, name_scope, variant
from graphjit.library.control_flow import smart_cond
from graphjit.library.train.producers import summarize_fullness
from graphjit.library.train.queue_runner import QueueRunner, add_queue_runner
from graphjit.ops import array, control
from graphjit.ops.queues import FIFOQueue, PaddingFIFOQueue, QueueBase, RandomShuffleQueue
from graphjit.ops.sparse import SparseTensor, convert_to_tensor_or_sparse_tensor


def _keys(example: Any) -> list[Any] | None:
    return sorted(example, key=str) if isinstance(example, dict) else None


def _as_tensor_list(tensors: Any) -> list[Any]:
    return list(tensors) if (keys := _keys(tensors)) is None else [tensors[key] for key in keys]


def _as_original_type(original_tensors: Any, tensor_list: list[Any]) -> Any:
    if (keys := _keys(original_tensors)) is not None:
        return dict(zip(keys, tensor_list))
    return tensor_list if len(tensor_list) > 1 else tensor_list[0]


def boxed(x: Tensor | SparseTensor, many: bool) -> Tensor:
    if isinstance(x, Tensor):
        return x
    return build("SerializeManySparse" if many else "SerializeSparse", *x._components(), out_type=variant)


def unboxed(batch: Tensor, like: Tensor | SparseTensor, many: bool) -> Tensor | SparseTensor:
    if isinstance(like, Tensor):
        return batch
    indices, values, shape = build("DeserializeSparse", batch, dtype=like.dtype.base_dtype)
    if (rank := like.dense_shape.shape.num_elements()) is not None:
        indices.set_shape([None, rank + (not many)])
        shape.set_shape([rank + (not many)])
    return SparseTensor(indices, values, shape)


def element_shape(tensors: Sequence[Tensor], many: bool) -> TensorShape:
    """The first example's. The others must fit it, but cannot narrow it: with padding, their sizes may differ."""
    for x in (x for x in tensors if x.shape.rank is None):
        raise ValueError(f"Cannot infer Tensor's rank: {x}; give `shapes`, or use set_shape")
    first, *others = (x.shape.with_rank_at_least(1)[1:] if many else x.shape for x in tensors)
    for other in others:
        first.assert_is_compatible_with(other)
    return first


def _enqueue(queue: QueueBase, tensors: list[Tensor], keep: Tensor, many: bool) -> Any:
    if keep.shape.rank == 1:
        return queue.enqueue_many([array.boolean_mask(x, keep) for x in tensors])
    return smart_cond(keep, lambda: (queue.enqueue_many if many else queue.enqueue)(tensors), control.no_op)


@dataclasses.dataclass
class _Batching:
    batch_size: Any
    capacity: int
    enqueue_many: bool
    shapes: Any
    allow_smaller_final_batch: bool
    shared_name: str | None
    keep_input: Any = True
    num_threads: int = 1
    dynamic_pad: bool = False
    min_after_dequeue: int | None = None  # None: in order
    seed: int | None = None

    def _queue(self, examples: list[list[Tensor]]) -> QueueBase:
        dtypes, *others = ([x.dtype.base_dtype for x in example] for example in examples)
        if any(other != dtypes for other in others):
            raise TypeError(f"The examples differ in their dtypes: {[dtypes, *others]}")
        shapes, capacity, reserve = self.shapes, self.capacity, self.min_after_dequeue
        if shapes is None:
            shapes = [element_shape(column, self.enqueue_many) for column in zip(*examples)]
        if reserve is None:
            kind = PaddingFIFOQueue if self.dynamic_pad else FIFOQueue
            return kind(capacity, dtypes, shapes, shared_name=self.shared_name)
        if capacity <= reserve:
            raise ValueError(f"capacity, which is {capacity}, must be more than min_after_dequeue, which is {reserve}")
        return RandomShuffleQueue(capacity, reserve, dtypes, shapes, seed=self.seed, shared_name=self.shared_name)

    def _keep(self) -> Tensor:
        keep = convert_to_tensor(self.keep_input)
        if keep.shape.rank is None:
            raise ValueError("The rank of `keep_input` must be known at graph construction")
        if keep.shape.rank > 1:
            raise ValueError(f"`keep_input` must be 0 or 1 dimensions, but has shape {keep.shape}")
        if keep.shape.rank and not self.enqueue_many:
            raise ValueError("`keep_input` cannot be a vector without enqueue_many")
        return keep

    def build(self, sources: Sequence[Any], name: str | None, default_name: str) -> Any:
        if not len(sources) or not all(map(len, sources)):
            raise ValueError(f"{default_name} needs at least one tensor")
        keys, many = _keys(sources[0]), self.enqueue_many
        if any(_keys(source) != keys for source in sources):
            raise ValueError("The examples must all be lists, or all dictionaries, which must have the same keys")
        lists = list(map(_as_tensor_list, sources))
        with name_scope(name, default_name, lists[0]) as scope:
            given = [list(map(convert_to_tensor_or_sparse_tensor, values)) for values in lists]
            keep, examples = self._keep(), [[boxed(x, many) for x in values] for values in given]
            queue = self._queue(examples)
            enqueues: list[Operation] = [_enqueue(queue, example, keep, many) for example in examples]
            add_queue_runner(QueueRunner(queue, enqueues * self.num_threads))
            summarize_fullness(queue, self.capacity, self.min_after_dequeue)
            dequeue = queue.dequeue_up_to if self.allow_smaller_final_batch else queue.dequeue_many
            taken = dequeue(self.batch_size, scope)
            parts = [unboxed(x, like, many) for x, like in zip(taken if len(given[0]) > 1 else [taken], given[0])]
        return _as_original_type(sources[0], parts)


def batch(
    tensors: Any,
    batch_size: Any,
    num_threads: int = 1,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """With `dynamic_pad`, sizes that are not known are padded to the largest in each batch."""
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    batching = _Batching(*common, num_threads=num_threads, dynamic_pad=dynamic_pad)
    return batching.build([tensors], name, "batch")


def maybe_batch(
    tensors: Any,
    keep_input: Any,
    batch_size: Any,
    num_threads: int = 1,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    batching = _Batching(*common, keep_input=keep_input, num_threads=num_threads, dynamic_pad=dynamic_pad)
    return batching.build([tensors], name, "batch")


def batch_join(
    tensors_list: Sequence[Any],
    batch_size: Any,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    batching = _Batching(*common, dynamic_pad=dynamic_pad)
    return batching.build(tensors_list, name, "batch_join")


def maybe_batch_join(
    tensors_list: Sequence[Any],
    keep_input: Any,
    batch_size: Any,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    batching = _Batching(*common, keep_input=keep_input, dynamic_pad=dynamic_pad)
    return batching.build(tensors_list, name, "batch_join")


def shuffle_batch(
    tensors: Any,
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    num_threads: int = 1,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Each example is drawn from more than `min_after_dequeue`, until the input ends."""
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    batching = _Batching(*common, min_after_dequeue=min_after_dequeue, num_threads=num_threads, seed=seed)
    return batching.build([tensors], name, "shuffle_batch")


def maybe_shuffle_batch(
    tensors: Any,
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    keep_input: Any,
    num_threads: int = 1,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    batching = _Batching(
        *common, min_after_dequeue=min_after_dequeue, keep_input=keep_input, num_threads=num_threads, seed=seed
    )
    return batching.build([tensors], name, "shuffle_batch")


def shuffle_batch_join(
    tensors_list: Sequence[Any],
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    batching = _Batching(*common, min_after_dequeue=min_after_dequeue, seed=seed)
    return batching.build(tensors_list, name, "shuffle_batch_join")


def maybe_shuffle_batch_join(
    tensors_list: Sequence[Any],
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    keep_input: Any,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    batching = _Batching(*common, min_after_dequeue=min_after_dequeue, keep_input=keep_input, seed=seed)
    return batching.build(tensors_list, name, "shuffle_batch_join")
